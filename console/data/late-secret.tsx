import { notifications } from "@mantine/notifications";
import { Code } from "../ui/code.js";

/** For an answer that arrives after its form was left. If it holds what is shown only once, that stays until closed. */
export function showLateSecret(answer: unknown): void {
  const { secret, key } = Object(answer) as { secret?: unknown; key?: unknown };
  const [label, text] = secret ? ["secret", secret] : ["key", key];
  if (typeof text !== "string") return;
  notifications.show({
    title: `The new ${label} was made after all. Copy it now: it is not shown again.`,
    message: <Code label={label} text={text} />,
    autoClose: false,
  });
}
