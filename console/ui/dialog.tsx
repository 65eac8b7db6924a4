import { Button, Group, Modal, Stack } from "@mantine/core";
import type { ReactNode, SubmitEvent } from "react";
import { Failure } from "./failure.js";

export interface Closable {
  onClose: () => void;
}

interface DialogProps extends Closable {
  title: string;
  wide?: boolean;
  /** A stray click or key must not close it. */
  guarded?: boolean;
  children: ReactNode;
}

/** A dialog is open for as long as it is rendered, so each opening starts with fresh state. */
export function Dialog({ title, wide, guarded, onClose, children }: DialogProps) {
  return (
    <Modal
      opened
      title={title}
      size={wide ? "44rem" : "30rem"}
      onClose={onClose}
      closeOnClickOutside={!guarded}
      closeOnEscape={!guarded}
    >
      <Stack>{children}</Stack>
    </Modal>
  );
}

interface FormDialogProps extends DialogProps {
  submitLabel: string;
  cancelLabel?: string;
  danger?: boolean;
  disabled?: boolean;
  action: { isPending: boolean; error: Error | null; mutate: () => void };
  /** Shows what is wrong in the fields, if anything is. */
  validate?: () => { hasErrors: boolean };
}

export function FormDialog({
  submitLabel,
  cancelLabel = "Cancel",
  danger,
  disabled,
  action,
  validate,
  children,
  ...dialog
}: FormDialogProps) {
  const submit = (event: SubmitEvent<HTMLFormElement>) => {
    event.preventDefault();
    if (!validate?.().hasErrors) action.mutate();
  };
  return (
    // The answer that is on its way may hold a secret.
    <Dialog guarded={action.isPending} {...dialog}>
      <form onSubmit={submit}>
        <Stack>
          {children}
          <Failure error={action.error} />
          <Group justify="flex-end" gap="xs" mt={4}>
            <Button variant="default" onClick={dialog.onClose}>
              {cancelLabel}
            </Button>
            <Button type="submit" color={danger ? "red" : undefined} disabled={disabled} loading={action.isPending}>
              {submitLabel}
            </Button>
          </Group>
        </Stack>
      </form>
    </Dialog>
  );
}
