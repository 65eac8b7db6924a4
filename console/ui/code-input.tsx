import { Textarea, type TextareaProps } from "@mantine/core";

export function CodeInput(props: TextareaProps) {
  return <Textarea classNames={{ input: "code-input" }} rows={5} resize="vertical" spellCheck={false} {...props} />;
}
