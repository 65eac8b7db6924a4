// Compiled, never run. A line under @ts-expect-error that compiles fails the test.
import { type Client, createClient, type EventOf, type InturnError, jsonText, type Webhook } from "inturn/client";

interface Events {
  "invoice.paid": { total: number };
  "card.verified": { last4: string };
}

type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
declare function same<A, B>(proof: Same<A, B>): void;

const client: Client<Events> = createClient<Events>({ url: "", fetch }).forOrg("acme");

await client.events.publish({ type: "invoice.paid", data: { total: 1 } });
await client.events.publish({ type: "invoice.paid", data: jsonText("{}") });
await client.events.publishBatch([{ type: "card.verified", data: { last4: "1" }, org: "acme" }]);
await createClient({ url: "" }).events.publish({ type: "anything", data: [1] });
// @ts-expect-error: not in the map
await client.events.publish({ type: "invoice.payed", data: { total: 1 } });
// @ts-expect-error: another type's data
await client.events.publish({ type: "invoice.paid", data: { last4: "1" } });
// @ts-expect-error: only a batch item names its org
await client.events.publish({ type: "invoice.paid", data: { total: 1 }, org: "acme" });
// @ts-expect-error: events is required
await client.webhooks.create({ url: "" });
// @ts-expect-error: no such ordering
await client.webhooks.update("w", { ordering: "fifo" });
// @ts-expect-error: no such filter
await client.webhooks.list({ state: "paused" });
// @ts-expect-error: only creation shows the secret
(await client.webhooks.get("w")).secret;

for await (const event of client.events.follow()) {
  same<typeof event, EventOf<Events>>(true);
  if (event.type === "invoice.paid") same<typeof event.data, { total: number }>(true);
}
for await (const { status } of client.webhooks.list()) same<typeof status, Webhook["status"]>(true);
same<Webhook["status"], "active" | "paused" | "disabled">(true);
same<Extract<InturnError["code"], "cursor_expired" | "timeout" | "typo">, "cursor_expired" | "timeout">(true);
