import { describe, expect, test } from "vitest";
import { FakeClock } from "../support/fake-clock.js";
import { STORES } from "../support/test-server.js";
import { addKey, addWebhook, feedOf, invalid, linkToken, readAll, refusal, shareServer } from "./harness.js";

const BOTH = ["webhooks:manage", "events:read"];
const event = { type: "a", data: 1 };

describe.each(STORES)("on %s", (store) => {
  const clock = new FakeClock();
  const server = shareServer(store, { clock, publicUrl: "https://hooks.example.com/base/" });
  const statusOf = async (key: string) => (await server.api.request("GET", "/v1/me", undefined, { key })).status;
  const signIn = (token: string) => server.api.request("POST", "/v1/console-sessions", { token }, { key: null });

  test("the org may be left out only while `default` is the only one", async () => {
    const { api } = server;
    expect(await api.get("/v1/orgs/default")).toMatchObject({ id: 1, allow_private: true });
    await api.post("/v1/events", event);
    expect(await api.put("/v1/orgs/second", { name: "Second" })).toMatchObject({ id: 2, allow_private: false });
    for (const [method, path, body] of [
      ["POST", "/v1/events", event],
      ["GET", "/v1/webhooks"],
      ["GET", "/v1/webhook-events"],
      ["POST", "/v1/keys", { name: "k", role: "admin", scopes: BOTH }],
      ["POST", "/v1/console-links"],
    ]) {
      expect(await api.request(method, path, body)).toMatchObject(refusal(400, "org_required", "Inturn-Org"));
      expect(await api.request(method, path, body, { org: "2" })).toMatchObject(refusal(404, "org_not_found"));
    }
    expect(await feedOf(api, "all_orgs=true")).toMatchObject([{ org: "default", org_id: 1 }]);
  });

  test.each(["a/b?c#d", "50% off", "o'; drop table orgs --", "123"])("the uid %s is kept as it is", async (uid) => {
    const path = `/v1/orgs/${encodeURIComponent(uid)}`;
    const made = await server.api.put(path, { name: "ąž 😀", admin_emails: ["ops@example.com"] });
    expect(made).toMatchObject({ uid, warnings: [expect.stringContaining("INTURN_SMTP_URL")] });
    expect(await server.api.put(path, { name: "New" })).toEqual({ ...made, name: "New" });
    expect((await server.api.get("/v1/me", { org: uid })).org.id).toBe(made.id);
    expect(await readAll(server.api, `/v1/orgs?search=${encodeURIComponent(uid)}`)).toMatchObject([{ uid }]);
  });

  test("deleting an org ends its keys, and its uid starts afresh under a new id", async () => {
    const org = await server.newOrg();
    const { key } = await addKey(org, "admin", BOTH);
    const { id } = await org.post("/v1/events", event);
    await addWebhook(org);
    expect(await statusOf(key)).toBe(200);
    await server.api.delete(`/v1/orgs/${org.uid}`);
    expect(await statusOf(key)).toBe(401);
    expect(await org.request("POST", "/v1/events", event)).toMatchObject(refusal(404, "org_not_found"));
    expect((await feedOf(server.api, "all_orgs=true")).map((each) => each.id)).not.toContain(id);
    expect((await server.api.put(`/v1/orgs/${org.uid}`, { name: "Again" })).id).toBeGreaterThan(org.id);
    expect([await feedOf(org), await readAll(org, "/v1/webhooks"), await readAll(org, "/v1/keys")]).toEqual([
      [],
      [],
      [],
    ]);
  });

  test("a key is shown once, makes no stronger one, and ends at once", async () => {
    const org = await server.newOrg();
    const { key, ...shown } = await addKey(org, "admin", ["webhooks:manage"]);
    const admin = server.api.as({ key });
    const make = (api, role: string, scopes: string[]) => api.request("POST", "/v1/keys", { name: "k", role, scopes });
    expect(await make(admin, "operator", ["webhooks:manage"])).toMatchObject(refusal(403, "forbidden", "role"));
    expect(await make(admin, "admin", BOTH)).toMatchObject(refusal(403, "forbidden", "events:read"));
    expect(await make(org, "admin", ["events:publish"])).toMatchObject(invalid("scopes"));
    expect(await make(org, "viewer", BOTH)).toMatchObject(invalid("scopes"));
    expect(await admin.request("POST", "/v1/console-links", { role: "operator" })).toMatchObject(
      refusal(403, "forbidden"),
    );
    for (const list of ["webhooks", "webhook-events", "stats"])
      expect(await admin.request("GET", `/v1/${list}?all_orgs=true`)).toMatchObject(
        refusal(403, "forbidden", "all_orgs"),
      );
    const operator = await addKey(org, "operator", ["events:read"]);
    expect((await admin.request("DELETE", `/v1/keys/${operator.id}`)).status).toBe(404);
    expect(await readAll(admin, "/v1/keys")).toEqual([{ ...shown, last_used_at: expect.any(String) }]);
    await org.delete(`/v1/keys/${shown.id}`);
    expect(await statusOf(key)).toBe(401);
  });

  test("a console link opens one session, of its org and role", async () => {
    const org = await server.newOrg();
    const link = await org.post("/v1/console-links", { role: "viewer" });
    expect(link.url).toMatch(/^https:\/\/hooks\.example\.com\/base\/#link=\w+$/);
    expect(await statusOf(linkToken(link))).toBe(401);
    const answers = await Promise.all([1, 2, 3, 4].map(() => signIn(linkToken(link))));
    expect(answers.map((answer) => answer.status).sort()).toEqual([201, 401, 401, 401]);
    const { body, headers } = answers.find((answer) => answer.status === 201);
    expect(headers.get("set-cookie")).toBeNull();
    const session = server.api.as({ key: body.token });
    expect(await session.get("/v1/me")).toMatchObject({
      role: "viewer",
      scopes: ["events:read"],
      org: { uid: org.uid },
    });
    expect((await signIn(body.token)).status).toBe(401);
    await session.delete("/v1/console-sessions/current");
    expect(await statusOf(body.token)).toBe(401);
  });

  test("links and sessions expire, and end with the key that they came from", async () => {
    const org = await server.newOrg();
    const { id, key } = await addKey(org, "admin", BOTH);
    const newLink = async () => linkToken(await server.api.post("/v1/console-links", {}, { key }));
    const [late, early] = [await newLink(), (await signIn(key)).body.token];
    expect((await server.api.request("POST", "/v1/console-links", {}, { key: early })).status).toBe(403);
    clock.advance(10 * 60_000);
    expect([(await signIn(late)).status, await statusOf(early)]).toEqual([401, 200]);
    clock.advance(12 * 3_600_000);
    expect(await statusOf(early)).toBe(401);

    const [unused, session] = [await newLink(), (await signIn(await newLink())).body.token];
    expect(await statusOf(session)).toBe(200);
    await org.delete(`/v1/keys/${id}`);
    expect([(await signIn(unused)).status, await statusOf(session)]).toEqual([401, 401]);
  });

  test("the audit log says who changed what, without values, to its own org only", async () => {
    const org = await server.newOrg();
    const { id: key_id, key } = await addKey(org, "admin", BOTH);
    const admin = server.api.as({ key });
    const { id } = await addWebhook(admin);
    const change = { description: "private words", headers: { "X-Token": "private words" } };
    for (const body of [change, change, { active: true }]) await admin.patch(`/v1/webhooks/${id}`, body);
    for (const action of ["rotate-secret", "revoke-previous-secret", "pause", "resume"])
      await admin.post(`/v1/webhooks/${id}/${action}`);
    await admin.delete(`/v1/webhooks/${id}`);

    const log = (await readAll(admin, "/v1/audit-log?limit=2")).reverse();
    expect(log.map((entry) => entry.action).join(" ")).toBe(
      "org.created key.created webhook.created webhook.updated secret.rotated secret.revoked webhook.paused webhook.resumed webhook.deleted",
    );
    expect(log[3]).toMatchObject({ actor: { key_id, name: "admin" }, target: id, fields: ["description", "headers"] });
    expect(JSON.stringify(log)).not.toContain("private words");
    expect(await readAll(server.api, `/v1/audit-log?target=${id}`)).toHaveLength(7);
  });
});
