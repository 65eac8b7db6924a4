import { Button, type ButtonProps } from "@mantine/core";

/**
 * A field may grow when it loses the focus, and so push the button from under a pointer that is already down.
 * This button takes the focus only once the click is complete.
 */
export function SubmitButton(props: ButtonProps) {
  return (
    <Button
      type="submit"
      onMouseDown={(event) => event.preventDefault()}
      onClick={(event) => event.currentTarget.focus()}
      {...props}
    />
  );
}
