import { Button, type ButtonProps } from "@mantine/core";
import { type ReactNode, useRef, useState } from "react";

interface OpensProps extends ButtonProps {
  dialog: (onClose: () => void) => ReactNode;
  "aria-label"?: string;
}

/** A button that opens a dialog. */
export function Opens({ dialog, ...button }: OpensProps) {
  const [open, setOpen] = useState(false);
  const opener = useRef<HTMLButtonElement>(null);
  const close = () => {
    setOpen(false);
    opener.current?.focus();
  };
  return (
    <>
      <Button variant="default" {...button} ref={opener} onClick={() => setOpen(true)} />
      {open && dialog(close)}
    </>
  );
}
