import { LIMITS } from "../src/protocol/limits.js";

const MIB = 2 ** 20;
const event = (data: string) => `{"type":"drill.large","data":${data}}`;
const list = (item: string, bytes: number) => `[${`${item},`.repeat(bytes / (item.length + 1))}${item}]`;
const batch = (events: string) => `{"events":${events}}`;
const webhook = (fields: object) => JSON.stringify({ url: "http://127.0.0.1:1/", events: ["drill.never"], ...fields });
const manyKeys = (count: number) => `{${Array.from({ length: count }, (_, at) => `"k${at}":0`).join(",")}}`;

/** Just inside the size of a request, so that the server must read the body to find what is wrong with it. */
const [EVENT, BATCH] = [LIMITS.eventBytes - 1024, LIMITS.batchBytes - 1024];

/** Requests far past a limit, by name. */
export const OVERSIZED: Record<string, { path: string; body(): string }> = {
  "a 64 MiB event": { path: "/v1/events", body: () => event(`"${"a".repeat(64 * MIB)}"`) },
  "a 64 MiB batch": { path: "/v1/events/batch", body: () => batch(list(event(`"${"a".repeat(EVENT)}"`), 64 * MIB)) },
  "a 16 MiB event in a batch": { path: "/v1/events/batch", body: () => batch(`[${event(list("{}", BATCH))}]`) },
  "an event 500,000 deep": { path: "/v1/events", body: () => event("[".repeat(500_000) + "]".repeat(500_000)) },
  "a batch 16 million deep": { path: "/v1/events/batch", body: () => batch("[".repeat(BATCH)) },
  "a batch of 500,000 events": { path: "/v1/events/batch", body: () => batch(list(event("0"), BATCH)) },
  "a batch of 5 million arrays": { path: "/v1/events/batch", body: () => batch(list("[]", BATCH)) },
  "a batch of a million arrays": { path: "/v1/events/batch", body: () => batch(list("[]", 3 * EVENT)) },
  "a batch of 5 million objects, and then a bad event": {
    path: "/v1/events/batch",
    body: () => batch(`[${`${event(list("{}", EVENT))},`.repeat(15)}{}]`),
  },
  "an event with 90,000 unknown fields": { path: "/v1/events", body: () => manyKeys(90_000) },
  "a 1 MiB type": { path: "/v1/events", body: () => `{"type":"${"a.".repeat(EVENT / 2)}","data":0}` },
  "a 1 MiB URL": { path: "/v1/webhooks", body: () => webhook({ url: `http://127.0.0.1:1/${"a".repeat(EVENT)}` }) },
  "50,000 patterns": {
    path: "/v1/webhooks",
    body: () => webhook({ events: Array.from({ length: 50_000 }, (_, at) => `drill.p${at}`) }),
  },
  "a 1 MiB query": { path: `/v1/events?${"a".repeat(MIB)}`, body: () => event("0") },
};
