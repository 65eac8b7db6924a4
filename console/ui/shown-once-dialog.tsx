import { Button, Group } from "@mantine/core";
import type { ReactNode } from "react";
import { Code } from "./code.js";
import { type Closable, Dialog } from "./dialog.js";

export function DoneButton({ onClose }: Closable) {
  return (
    <Group justify="flex-end">
      <Button autoFocus onClick={onClose}>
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

export function ShownOnceDialog({ title, label, text, onClose, children }: ShownOnceProps) {
  return (
    <Dialog title={title} guarded onClose={onClose}>
      <p>{children}</p>
      <Code label={label} text={text} />
      <DoneButton onClose={onClose} />
    </Dialog>
  );
}
