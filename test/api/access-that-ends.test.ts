import { describe, expect, test } from "vitest";
import { FakeClock } from "../support/fake-clock.js";
import { STORES } from "../support/test-server.js";
import { invalid, linkToken, readAll, refusal, shareServer } from "./harness.js";

const HOUR = 3_600_000;
const ADMIN = { name: "Reports", role: "admin", scopes: ["webhooks:manage"] };

describe.each(STORES)("on %s", (store) => {
  const clock = new FakeClock();
  const server = shareServer(store, { clock });
  const later = (ms: number) => new Date(clock.now() + ms).toISOString();
  const signIn = (token: string) => server.api.request("POST", "/v1/console-sessions", { token }, { key: null });
  const sessionOf = async (token: string) => server.api.as({ key: (await signIn(token)).body.token });
  const newLink = async (api, body = {}) => linkToken(await api.post("/v1/console-links", body));
  const statusOf = async (api) => (await api.request("GET", "/v1/me")).status;

  test("a link's session makes keys only if the link was asked for with allow_keys", async () => {
    const org = await server.newOrg();
    const plain = await sessionOf(await newLink(org));
    expect(await plain.get("/v1/me")).toMatchObject({ allow_keys: false });
    expect(await plain.request("POST", "/v1/keys", ADMIN)).toMatchObject(refusal(403, "forbidden", "allow_keys"));

    const allowed = await sessionOf(await newLink(org, { name: "user_1042", allow_keys: true }));
    const { key, created_by } = await allowed.post("/v1/keys", ADMIN);
    expect(created_by.name).toBe("user_1042");
    expect(await (await sessionOf(key)).post("/v1/keys", ADMIN)).toMatchObject({ created_by: { name: "Reports" } });
  });

  test("an operator's session makes links for an org, but none that would renew it or give more than it has", async () => {
    const { uid } = await server.newOrg();
    const { token } = (await signIn(await newLink(server.api, { role: "operator" }))).body;
    const session = server.api.as({ key: token, org: uid });
    expect((await signIn(await newLink(session))).body.org).toBe(uid);
    for (const body of [{ role: "operator" }, { allow_keys: true }])
      expect(await session.request("POST", "/v1/console-links", body)).toMatchObject(refusal(403, "forbidden"));
  });

  test("one person's sessions and unused links end, in one org only", async () => {
    const [org, other] = [await server.newOrg(), await server.newOrg()];
    const name = "Émile & co";
    const { key } = await org.post("/v1/keys", { ...ADMIN, name });
    const unused = await newLink(org, { name });
    const callers = [
      await sessionOf(await newLink(org, { name })),
      await sessionOf(await newLink(org, { name: "user_1042" })),
      await sessionOf(await newLink(other, { name })),
      server.api.as({ key }),
    ];
    expect(await Promise.all(callers.map(statusOf))).toEqual([200, 200, 200, 200]);
    expect(await org.request("DELETE", "/v1/console-sessions")).toMatchObject(invalid("name"));
    await org.delete(`/v1/console-sessions?${new URLSearchParams({ name })}`);
    expect(await Promise.all(callers.map(statusOf))).toEqual([401, 200, 200, 200]);
    expect((await signIn(unused)).status).toBe(401);
    expect((await org.get("/v1/audit-log")).data[0]).toMatchObject({ action: "sessions.ended", target: name });
  });

  test("a key expires with all that came from it", async () => {
    const org = await server.newOrg();
    for (const expires_at of [later(-1), "soon"])
      expect(await org.request("POST", "/v1/keys", { ...ADMIN, expires_at })).toMatchObject(invalid("expires_at"));
    const expires_at = later(HOUR);
    const made = await org.post("/v1/keys", { ...ADMIN, expires_at });
    expect(Date.parse(made.expires_at)).toBe(Date.parse(expires_at));

    const [holder, session] = [server.api.as({ key: made.key }), await sessionOf(made.key)];
    const tooLate = { ...ADMIN, expires_at: later(2 * HOUR) };
    expect(await session.request("POST", "/v1/keys", tooLate)).toMatchObject(refusal(403, "forbidden", "expires_at"));
    const child = server.api.as({ key: (await session.post("/v1/keys", ADMIN)).key });
    const callers = [holder, session, child, await sessionOf(await newLink(holder))];
    expect(await Promise.all(callers.map(statusOf))).toEqual([200, 200, 200, 200]);
    clock.advance(HOUR);
    expect(await Promise.all(callers.map(statusOf))).toEqual([401, 401, 401, 401]);
    expect(await readAll(org, "/v1/keys")).toEqual([]);
  });

  test("the list says when a key was last used, and the audit log names it once it is gone", async () => {
    const org = await server.newOrg();
    const { id, key, last_used_at } = await org.post("/v1/keys", ADMIN);
    expect(last_used_at).toBeNull();
    for (const pause of [0, HOUR]) {
      clock.advance(pause);
      const before = clock.now();
      await server.api.get("/v1/me", { key });
      const lastUse = async () => Date.parse((await org.get("/v1/keys")).data[0].last_used_at);
      await expect.poll(lastUse).toBeGreaterThanOrEqual(before);
    }
    await org.delete(`/v1/keys/${id}`);
    expect(await readAll(org, `/v1/audit-log?target=${id}`)).toMatchObject([
      { action: "key.revoked", target_name: "Reports" },
      { action: "key.created", target_name: "Reports" },
    ]);
  });

  test("orgs are found whatever the case and accents, and changed one field at a time", async () => {
    const { uid } = await server.newOrg({ name: "Émile 100% ΩMEGA" });
    for (const search of ["émile", "EMILE", "e\u0301mile", "0% ωm"])
      expect(await readAll(server.api, `/v1/orgs?limit=1&${new URLSearchParams({ search })}`)).toMatchObject([{ uid }]);
    expect(await readAll(server.api, "/v1/orgs?search=_")).toEqual([]);
    expect(await server.api.put(`/v1/orgs/${uid}`, { allow_private: false })).toMatchObject({
      name: "Émile 100% ΩMEGA",
    });
    expect(await server.api.request("PUT", "/v1/orgs/nameless", {})).toMatchObject(invalid("name"));
  });
});
