import { Button, Group, Modal, Stack } from "@mantine/core";
import { type ReactNode, type SubmitEvent, useState } from "react";
import { Callout } from "./callout.js";
import { Failure } from "./failure.js";
import { SubmitButton } from "./submit-button.js";

export interface Closable {
  onClose: () => void;
}

interface DialogProps extends Closable {
  title: string;
  wide?: boolean;
  /** Only a button of its content closes it. */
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
      withCloseButton={!guarded}
      closeOnClickOutside={!guarded}
      closeOnEscape={!guarded}
    >
      <Stack>{children}</Stack>
    </Modal>
  );
}

function AskToDiscard({ onKeep, onDiscard }: { onKeep: () => void; onDiscard: () => void }) {
  return (
    <Callout tone="warn" role="alert">
      <p>Close this, and lose what you have entered?</p>
      <Group gap="xs">
        <Button size="xs" autoFocus onClick={onKeep}>
          Keep editing
        </Button>
        <Button size="xs" variant="default" onClick={onDiscard}>
          Discard
        </Button>
      </Group>
    </Callout>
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
  onClose,
  ...dialog
}: FormDialogProps) {
  const [edited, setEdited] = useState(false);
  const [asking, setAsking] = useState(false);
  const submit = (event: SubmitEvent<HTMLFormElement>) => {
    event.preventDefault();
    setAsking(false);
    if (!action.isPending && !validate?.().hasErrors) action.mutate();
  };
  return (
    // A request that is on its way cannot be called back, and its answer may hold a secret.
    <Dialog guarded={action.isPending} onClose={edited ? () => setAsking(true) : onClose} {...dialog}>
      <form onSubmit={submit} onChange={() => setEdited(true)}>
        <Stack>
          {children}
          <Failure error={action.error} />
          {asking && <AskToDiscard onKeep={() => setAsking(false)} onDiscard={onClose} />}
          <Group justify="flex-end" gap="xs" mt={4}>
            <Button variant="default" disabled={action.isPending} onClick={onClose}>
              {cancelLabel}
            </Button>
            <SubmitButton color={danger ? "red" : undefined} disabled={disabled} loading={action.isPending}>
              {submitLabel}
            </SubmitButton>
          </Group>
        </Stack>
      </form>
    </Dialog>
  );
}
