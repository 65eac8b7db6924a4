import { Callout } from "./callout.js";
import { Prose } from "./prose.js";

export function Failure({ error }: { error: Error | null }) {
  if (!error) return null;
  return (
    <Callout tone="bad" role="alert">
      <p>
        <Prose>{error.message}</Prose>
      </p>
    </Callout>
  );
}
