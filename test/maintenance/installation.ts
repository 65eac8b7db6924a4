import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

export const EXACT_DATA = String.raw`{"big":9007199254740993,"price":1.10,"odd":"\u0000\ud800","text":"é😀"}`;
const KEYED = { org: "acme", headers: { "idempotency-key": "once" } };
const FIRST_EVENT = `{"type":"order.paid","id":"own-1","object":{"type":"order","id":"7"},"data":${EXACT_DATA}}`;

export async function until(holds: () => Promise<boolean>) {
  while (!(await holds())) await sleep(20);
}

/** Gives a server something of each kind. It ends with one paused webhook, whose backlog is sequences 42 and 43. */
export async function fillInstallation(operator) {
  const receiver = createServer((_, response) => response.end("thanks"));
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  const url = `http://user:password@127.0.0.1:${receiver.address().port}/`;
  await operator.put("/v1/orgs/acme", { name: "Acme", allow_private: true, admin_emails: ["ops@example.com"] });
  await operator.put("/v1/event-types/order.paid", { description: "Paid", schema: { type: "object" } });
  const api = operator.as({ org: "acme" });
  const creation = { url, events: ["order.*"], uid: "shop", first_sequence: 40, headers: { "x-token": "hidden" } };
  const webhook = await api.post("/v1/webhooks", creation, KEYED);
  const { secret } = await api.post("/v1/webhooks/shop/rotate-secret", { overlap_hours: 168 });
  const { key } = await api.post("/v1/keys", { name: "reader", role: "viewer", scopes: ["events:read"] });
  await api.delete(`/v1/webhooks/${(await api.post("/v1/webhooks", { url, events: ["*"] })).id}`);

  const event = await api.post("/v1/events", FIRST_EVENT, KEYED);
  const erased = await api.post("/v1/events", { type: "order.paid", data: { name: "private" } });
  await until(async () => (await api.get("/v1/webhooks/shop")).backlog === 0);
  const job = await api.post("/v1/erasures", { event_ids: [erased.id] });
  await until(async () => (await api.get(`/v1/erasures/${job.id}`)).finished_at !== null);
  const { next_cursor: cursor } = await api.get("/v1/webhook-events");
  await api.post("/v1/webhooks/shop/pause");
  for (const n of [1, 2]) await api.post("/v1/events", { type: "order.shipped", data: n });
  receiver.close().closeAllConnections();
  return { creation, webhook, secret, key, event, jobId: job.id, cursor };
}

/** Each answer that shows what `fillInstallation` made. */
export async function readInstallation(operator, { jobId, cursor }) {
  const paths = [
    ...["orgs", "keys", "audit-log", "webhooks", "webhooks/events", "webhooks/shop/deliveries", `erasures/${jobId}`],
    ...["webhook-events", "webhook-events?type=order.shipped", "webhook-events?object_id=7"],
    `webhook-events?cursor=${cursor}`,
  ];
  const answers: Record<string, unknown> = {};
  for (const path of paths) {
    const { next_cursor: _, ...answer } = await operator.get(`/v1/${path}`, { org: "acme" });
    answers[path] = answer;
  }
  return answers;
}

/** Repeats the two calls that carried an idempotency key. */
export async function repeatKeyedCalls(operator, { creation }) {
  return {
    webhook: await operator.post("/v1/webhooks", creation, KEYED),
    event: await operator.post("/v1/events", FIRST_EVENT, KEYED),
  };
}
