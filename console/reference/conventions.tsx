import { Facts } from "../ui/facts.js";
import { Panel } from "../ui/panel.js";
import { Prose } from "../ui/prose.js";
import { forCustomers, WHERE_KEYS_COME_FROM } from "./audience.js";

const CONVENTIONS = {
  Keys: `Send \`Authorization: Bearer KEY\`. ${WHERE_KEYS_COME_FROM} Each operation names the roles and scopes that may call it.`,
  ...(!forCustomers && { Orgs: "An org's key reaches its own org. An operator names one with `Inturn-Org: UID`." }),
  Lists:
    "A list comes a page at a time. While `has_more` is true, pass `next_cursor` as `cursor`, with the same filters.",
  Repeats: "Every POST takes an `Idempotency-Key`, which makes it safe to send again for 24 hours.",
  Errors: "A refusal is `application/problem+json`, with a stable `code`. On 429 and 503, wait for `Retry-After`.",
};

export function Conventions() {
  const facts = Object.entries(CONVENTIONS).map(([topic, text]) => [topic, <Prose key={topic}>{text}</Prose>]);
  return (
    <Panel title="In every call">
      <Facts of={Object.fromEntries(facts)} />
    </Panel>
  );
}
