import { useScope } from "../session/scope.js";
import { serverUrl } from "../session/session-store.js";
import { Code } from "../ui/code.js";
import { shellQuoted } from "../ui/format.js";

export function PublishHint() {
  const { org = "default" } = useScope();
  const command = [
    `curl ${serverUrl}v1/events`,
    '-H "Authorization: Bearer $INTURN_API_KEY"',
    `-H ${shellQuoted(`Inturn-Org: ${org}`)}`,
    "-H 'Content-Type: application/json'",
    `-d '{"type": "invoice.paid", "data": {"total": 4200}}'`,
  ];
  return <Code source label="command" text={command.join(" \\\n  ")} />;
}
