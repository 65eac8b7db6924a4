import { TextInput, type TextInputProps } from "@mantine/core";
import { useState } from "react";

/** What the API reads in place of a stored secret. Sending it back keeps that secret. */
const REDACTED = "[redacted]";

interface SecretInputProps extends Omit<TextInputProps, "onChange"> {
  onChange: (value: string) => void;
}

/** For a value that is never read back. A saved one shows as an empty field, so that typing replaces it. */
export function SecretInput({ value, onChange, placeholder, ...props }: SecretInputProps) {
  const [saved] = useState(value === REDACTED);
  return (
    <TextInput
      autoComplete="off"
      {...props}
      placeholder={saved ? "Saved. Type to replace it" : placeholder}
      value={value === REDACTED ? "" : value}
      onChange={({ target }) => onChange(saved && target.value === "" ? REDACTED : target.value)}
    />
  );
}
