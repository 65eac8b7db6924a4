import { describe, expect, test } from "vitest";
import { operations } from "#dist/protocol/api/operations";
import { FakeClock } from "../support/fake-clock.js";
import { startSink } from "../support/sink.js";
import { STORES } from "../support/test-server.js";
import {
  addKey,
  addWebhook,
  feedOf,
  IDLE_URL,
  invalid,
  readAll,
  refusal,
  shareServer,
  times,
  withKey,
} from "./harness.js";

const event = { type: "a", data: { n: 1 } };
const reused = refusal(422, "idempotency_key_reused");

/** Each POST, with a body and, where it takes another, a second one. */
const POSTS: Record<string, [object, object?]> = {
  publish: [event, { ...event, data: 2 }],
  publishBatch: [{ events: [event, event] }, { events: [event] }],
  createErasure: [{ event_ids: ["a"] }, { event_ids: ["b"] }],
  createWebhook: [
    { url: IDLE_URL, events: ["x"] },
    { url: IDLE_URL, events: ["y"] },
  ],
  testWebhook: [{}, { data: 1 }],
  pauseWebhook: [{}],
  resumeWebhook: [{}, { skip_backlog: true }],
  rotateSecret: [{}, { overlap_hours: 1 }],
  revokePreviousSecret: [{}],
  redeliver: [{}],
  skipDelivery: [{}],
  replay: [{ since: "2020-01-01" }, { since: "2020-01-02" }],
  backfill: [{ since: "2020-01-01" }, { since: "2020-01-02" }],
  createRecovery: [{ since: "2020-01-01" }, { since: "2020-01-02" }],
  createKey: [
    { name: "a", role: "viewer", scopes: ["events:read"] },
    { name: "b", role: "viewer", scopes: ["events:read"] },
  ],
  createMissing: [{ webhooks: [{ org: "default", uid: "once", url: IDLE_URL, events: ["none"] }] }, {}],
  createConsoleLink: [{}, { role: "viewer" }],
};

test("every POST has a row, or a reason to have none", () => {
  const posts = Object.keys(operations).filter((name) => operations[name].method === "POST");
  // The first has its own test below. The second needs an event that SQL publishing has rejected. The third
  // changes nothing.
  const others = ["createConsoleSession", "retryRejectedEvent", "previewTemplate"];
  expect(posts.sort()).toEqual([...Object.keys(POSTS), ...others].sort());
});

describe.each(STORES)("on %s", (store) => {
  const clock = new FakeClock();
  const server = shareServer(store, { clock });

  test.each(Object.entries(POSTS))("parallel and later repeats of %s act once", async (name, [body, otherBody]) => {
    const [org, sink] = [await server.newOrg(), await startSink()];
    const { id } = await addWebhook(org, { url: sink.url, events: ["queued"] });
    const log = async () => (await org.get(`/v1/webhooks/${id}/deliveries`)).data[0];
    if (name === "skipDelivery") await org.post(`/v1/webhooks/${id}/pause`);
    await org.post("/v1/events", { type: "queued", data: 0 });
    if (name !== "skipDelivery") await expect.poll(log).toMatchObject({ status: "succeeded" });
    const path = operations[name].path.replace("{id}", id).replace("{delivery_id}", (await log()).id);
    const send = (sent = body, key = "k") => org.request("POST", path, sent, withKey(key));

    const answers = await Promise.all(times(name === "publish" ? 20 : 4, () => send()));
    const [first, ...others] = answers.filter((answer) => answer.body.code !== "idempotency_key_in_use");
    expect(first.status).toBe(operations[name].status);
    for (const other of others) expect(other.text).toBe(first.text);
    expect(await feedOf(org, "type=a")).toHaveLength({ publish: 1, publishBatch: 2 }[name] ?? 0);
    if (name === "redeliver") await expect.poll(async () => (await log()).attempts).toHaveLength(2);

    // A second effect would now show, in the answer or in the audit log.
    await org.patch(`/v1/webhooks/${id}`, { description: "changed" });
    const audit = await readAll(org, "/v1/audit-log");
    expect((await send(JSON.stringify(body, null, 2), '"k"')).text).toBe(first.text);
    if (otherBody) expect(await send(otherBody)).toMatchObject(reused);
    expect(await readAll(org, "/v1/audit-log")).toEqual(audit);
    expect(new Set(audit.map((entry) => `${entry.action} ${entry.target}`)).size).toBe(audit.length);
    if (name === "testWebhook" || name === "redeliver") expect(sink.received).toHaveLength(2);
  });

  test("a repeated sign-in gives the same session, and only to the same key", async () => {
    const org = await server.newOrg();
    const [a, b] = [await addKey(org, "viewer", ["events:read"]), await addKey(org, "viewer", ["events:read"])];
    const signIn = ({ key }) => server.api.post("/v1/console-sessions", { token: key }, { key: null, ...withKey("k") });
    const first = await signIn(a);
    expect(await signIn(a)).toEqual(first);
    expect(await signIn(b)).not.toEqual(first);
  });

  test("publish keys are one namespace for each org, across keys, single and batch", async () => {
    const [org, other] = [await server.newOrg(), await server.newOrg()];
    const { key } = await addKey(server.api, "operator", ["events:publish"]);
    const first = await org.post("/v1/events", event, withKey("k"));
    expect(await org.post("/v1/events", '{"data": {"n": 1}, "type": "a"}', { key, ...withKey("k") })).toEqual(first);
    const item = (idempotency_key: string, more = {}) => ({ ...event, idempotency_key, ...more });
    const events = [item("k"), item("new"), item("new"), item("k", { org: other.uid })];
    const { data } = await org.post("/v1/events/batch", { events });
    expect([data[0], data[2]]).toEqual([first, data[1]]);
    expect(await org.post("/v1/events", event, withKey("new"))).toEqual(data[1]);

    const clash = await org.request("POST", "/v1/events/batch", { events: [item("unused"), item("k", { data: 2 })] });
    expect(clash).toMatchObject({ ...reused, body: { field: "events[1].idempotency_key" } });
    await org.post("/v1/events", { type: "b", data: 1 }, withKey("unused"));
    expect([(await feedOf(org)).length, (await feedOf(other)).length]).toEqual([3, 1]);
  });

  test("other keys count for one API key, org and path, and only after authorisation", async () => {
    const org = await server.newOrg();
    const admin = await addKey(org, "admin", ["webhooks:manage"]);
    const [a, b] = [await addWebhook(org), await addWebhook(org)];
    const rotate = ({ id }, key?: string) =>
      org.request("POST", `/v1/webhooks/${id}/rotate-secret`, {}, { key, ...withKey("k") });
    const answers = [await rotate(a), await rotate(b), await rotate(a, admin.key)];
    expect(new Set(answers.map((answer) => answer.body.secret)).size).toBe(3);
    await org.delete(`/v1/keys/${admin.id}`);
    expect((await rotate(a, admin.key)).status).toBe(401);
  });

  test("a repeat gives the first answer although the call would now be refused", async () => {
    const [org, sink] = [await server.newOrg(), await startSink()];
    const create = () => org.post("/v1/webhooks", { url: sink.url, events: ["*"] }, withKey("k"));
    const made = await create();
    const sendTest = () => org.post(`/v1/webhooks/${made.id}/test`, {}, withKey("k"));
    const tested = await sendTest();
    await org.delete(`/v1/webhooks/${made.id}`);
    await server.api.put(`/v1/orgs/${org.uid}`, { name: "n", allow_private: false });
    expect([await create(), await sendTest()]).toEqual([made, tested]);
  });

  test("a refusal does not use up a key, and a bad key is refused", async () => {
    const org = await server.newOrg();
    await addWebhook(org, { uid: "taken" });
    const create = (uid: string, key = "k") =>
      org.request("POST", "/v1/webhooks", { url: IDLE_URL, events: ["*"], uid }, withKey(key));
    expect([(await create("taken")).status, (await create("free")).status]).toEqual([409, 201]);
    for (const key of ["", '""', "k".repeat(256)])
      expect(await create("other", key)).toMatchObject(invalid("Idempotency-Key"));
  });

  test("a key is kept for 24 hours", async () => {
    const org = await server.newOrg();
    const both = async () => [
      (await org.post("/v1/events", event, withKey("k"))).id,
      (await org.post("/v1/webhooks", { url: IDLE_URL, events: ["x"] }, withKey("k"))).id,
    ];
    const first = await both();
    clock.advance(24 * 3_600_000 - 1);
    expect(await both()).toEqual(first);
    clock.advance(1);
    const second = await both();
    expect(new Set([...first, ...second]).size).toBe(4);
    expect(await both()).toEqual(second);
  });
});
