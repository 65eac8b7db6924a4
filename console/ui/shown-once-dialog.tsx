import { Button, Group } from "@mantine/core";
import type { ReactNode } from "react";
import { Code } from "./code.js";
import { type Closable, Dialog } from "./dialog.js";

export function DoneButton({ onClose, autoFocus = true }: Closable & { autoFocus?: boolean }) {
  return (
    <Group justify="flex-end">
      {/* The second half of a double click was meant for the button that stood here before. */}
      <Button autoFocus={autoFocus} onClick={(event) => event.detail < 2 && onClose()}>
        Done
      </Button>
    </Group>
  );
}

interface ShownOnceProps extends Closable {
  title: string;
  label: string;
  text: string;
  children: ReactNode;
}

/** The focus starts on the text and not on the button, so that a second Enter cannot close it unread. */
export function ShownOnceDialog({ title, label, text, onClose, children }: ShownOnceProps) {
  return (
    <Dialog title={title} guarded onClose={onClose}>
      <p>{children}</p>
      <Code label={label} text={text} />
      <DoneButton onClose={onClose} autoFocus={false} />
    </Dialog>
  );
}
