import { Button, type ButtonProps } from "@mantine/core";
import { type ReactNode, useState } from "react";

interface OpensProps extends ButtonProps {
  dialog: (onClose: () => void) => ReactNode;
  "aria-label"?: string;
}

/** A button that opens a dialog. */
export function Opens({ dialog, ...button }: OpensProps) {
  const [open, setOpen] = useState(false);
  return (
    <>
      <Button variant="default" {...button} onClick={() => setOpen(true)} />
      {open && dialog(() => setOpen(false))}
    </>
  );
}
