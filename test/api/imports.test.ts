import { describe, expect, test } from "vitest";
import { startSink } from "../support/sink.js";
import { STORES } from "../support/test-server.js";
import { addKey, addWebhook, IDLE_URL, invalid, readAll, refusal, shareServer, times } from "./harness.js";

const webhook = (org: string, uid: string, fields = {}) => ({ org, uid, url: IDLE_URL, events: ["*"], ...fields });
const statuses = (items) => items.map((item) => item.detail ?? item.status);

describe.each(STORES)("on %s", (store) => {
  const server = shareServer(store);
  const run = (body: object) => server.api.post("/v1/imports", body);

  test("what is missing is created, and a dry run foresees each outcome", async () => {
    const [old, sink] = [await server.newOrg(), await startSink()];
    await addWebhook(old, { uid: "a" });
    const body = {
      orgs: [
        { uid: "new", name: "New", allow_private: true },
        { uid: "closed", name: "Closed" },
        { uid: old.uid, name: "Other" },
      ],
      webhooks: [
        webhook("new", "a", { url: sink.url, first_sequence: 70 }),
        webhook("new", "off", { url: sink.url, active: false, events: ["*", "typo.*"] }),
        webhook(old.uid, "a", { secret: "another-secret-than-its-own" }),
        webhook("closed", "a"),
        webhook("nobody", "a"),
      ],
    };
    for (const dry_run of [true, false]) {
      expect((await server.api.request("GET", "/v1/orgs/new")).status).toBe(404);
      const { orgs, webhooks } = await run({ ...body, dry_run });
      expect(statuses(orgs)).toEqual(["created", "created", "exists"]);
      expect(statuses(webhooks)).toEqual([
        "created",
        "created",
        "exists",
        expect.stringMatching(/^url /),
        expect.stringContaining("no org nobody"),
      ]);
      expect(webhooks).toMatchObject([
        {},
        { warnings: [expect.stringContaining("typo.*")] },
        { secret_differs: true },
        {},
        {},
      ]);
      expect("secret" in webhooks[0]).toBe(!dry_run);
    }
    expect((await server.api.get(`/v1/orgs/${old.uid}`)).name).toBe(old.uid);
    const org = server.api.as({ org: "new" });
    await org.post("/v1/events", { type: "a", data: 1 });
    expect((await sink.next()).body.sequence).toBe(70);
    expect(await org.get("/v1/webhooks/off")).toMatchObject({
      status: "disabled",
      status_reason: "manual",
      backlog: 0,
    });
    const audit = await readAll(org, "/v1/audit-log");
    expect(audit.map((entry) => entry.action).sort()).toEqual(["org.created", "webhook.created", "webhook.created"]);
    expect(audit.every((entry) => entry.actor.name !== "Inturn")).toBe(true);
  });

  test("uids stay unique and an org keeps its limit, also within one commit", async () => {
    const { uid } = await server.newOrg();
    const twice = await run({ webhooks: [webhook(uid, "same"), webhook(uid, "same")] });
    expect(statuses(twice.webhooks).sort()).toEqual([expect.stringContaining("is taken"), "created"]);
    const answers = await Promise.all(
      times(6, (call) => run({ webhooks: times(200, (n) => webhook(uid, `${call}-${n}`)) })),
    );
    const outcomes = statuses(answers.flatMap((answer) => answer.webhooks));
    expect(outcomes.filter((status) => status === "created")).toHaveLength(999);
    expect(outcomes.filter((status) => status.includes("at most 1000"))).toHaveLength(201);
  });

  test("it takes at most 200 of each, and both scopes", async () => {
    const webhooks = times(201, (n) => webhook("default", `w${n}`));
    expect(await server.api.request("POST", "/v1/imports", { webhooks })).toMatchObject(invalid("webhooks"));
    const { key } = await addKey(server.api, "operator", ["orgs:manage"]);
    expect(await server.api.request("POST", "/v1/imports", {}, { key })).toMatchObject(
      refusal(403, "forbidden", "webhooks:manage"),
    );
  });

  test("a rotation takes a given secret only if the webhook's format can sign with it", async () => {
    const org = await server.newOrg();
    const path = `/v1/webhooks/${(await addWebhook(org, { format: "svix" })).id}/rotate-secret`;
    expect(await org.request("POST", path, { secret: "this is not base64 at all" })).toMatchObject(invalid("secret"));
    const secret = `whsec_${"A".repeat(24)}`;
    expect(await org.post(path, { secret })).toMatchObject({ secret, warnings: [] });
  });
});
