import { beforeAll, describe, expect, test } from "vitest";
import { operations } from "#dist/protocol/api/operations";
import { startInstance } from "#dist/server/instance";
import { readSettings } from "#dist/server/settings";
import { FakeClock } from "../support/fake-clock.js";
import { startSink } from "../support/sink.js";
import { STORES } from "../support/test-server.js";
import { addKey, addWebhook, IDLE_URL, shareServer } from "./harness.js";

const [PUBLISH, MANAGE, READ, ORGS] = ["events:publish", "webhooks:manage", "events:read", "orgs:manage"];
const SCOPES = { operator: [PUBLISH, MANAGE, READ, ORGS, "metrics:read"], admin: [MANAGE, READ], viewer: [READ] };

// Written out here, and not taken from the product, so that a change to who may do what has to be made twice.
const anyone = undefined;
const anyKey = SCOPES;
const publishers = { operator: [PUBLISH] };
const readers = { operator: [READ, MANAGE], admin: [READ, MANAGE], viewer: [READ] };
const managers = { operator: [MANAGE], admin: [MANAGE] };
const owners = { operator: [ORGS] };
const keyHolders = { operator: [ORGS], admin: [MANAGE] };

const event = { type: "a", data: 1 };

/** A route, who may call it, its status for them, and a body. `:name` stands for one of the org's own things. */
const ROUTES: [string, Record<string, string[]> | undefined, number | number[], object?][] = [
  ["GET /", anyone, [200, 404]],
  ["GET /docs", anyone, [200, 404]],
  ["GET /assets/:file", anyone, 404],
  ["GET /healthz", anyone, 200],
  ["GET /readyz", anyone, 200],
  ["GET /openapi.json", anyone, 200],
  ["POST /v1/console-sessions", anyone, 422, {}],
  ["GET /metrics", { operator: ["metrics:read"] }, 200],
  ["POST /v1/events", publishers, 202, event],
  ["POST /v1/events/batch", publishers, 202, { events: [event] }],
  ["GET /v1/rejected-events", publishers, 200],
  ["POST /v1/rejected-events/:rejected/retry", publishers, 404],
  ["DELETE /v1/rejected-events/:rejected", publishers, 404],
  ["PUT /v1/event-types/:name", { operator: [PUBLISH, ORGS] }, 200, {}],
  ["PUT /v1/event-types", { operator: [PUBLISH, ORGS] }, 204, { types: [] }],
  ["DELETE /v1/event-types/:name", { operator: [PUBLISH, ORGS] }, 204],
  ["GET /v1/webhooks/events", anyKey, 200],
  ["GET /v1/webhook-events", readers, 200],
  ["GET /v1/webhook-events/:event", readers, 200],
  ["GET /v1/webhook-events/:event/deliveries", readers, 200],
  ["GET /v1/deliveries", readers, 200],
  ["GET /v1/usage", readers, 200],
  ["GET /v1/stats", readers, 200],
  ["POST /v1/webhooks", managers, 201, { url: IDLE_URL, events: ["none"] }],
  ["POST /v1/template-previews", managers, 200, { template: { body: "1" } }],
  ["GET /v1/webhooks", readers, 200],
  ["GET /v1/webhooks/:webhook", readers, 200],
  ["PATCH /v1/webhooks/:webhook", managers, 200, { description: "changed" }],
  ["DELETE /v1/webhooks/:webhook", managers, 204],
  ...["test", "pause", "resume", "rotate-secret", "revoke-previous-secret"].map(
    (action) => [`POST /v1/webhooks/:webhook/${action}`, managers, 200] as never,
  ),
  ["GET /v1/webhooks/:webhook/queue", readers, 200],
  ["GET /v1/webhooks/:webhook/deliveries", readers, 200],
  ["GET /v1/webhooks/:webhook/deliveries/:delivery", readers, 200],
  ["POST /v1/webhooks/:webhook/deliveries/:delivery/redeliver", managers, 202],
  ["POST /v1/webhooks/:webhook/deliveries/:waiting/skip", managers, 200],
  ["POST /v1/webhooks/:webhook/replay", managers, 202, { since: "2020-01-01" }],
  ["POST /v1/webhooks/:webhook/backfill", managers, 202, { since: "2020-01-01" }],
  ["POST /v1/recoveries", managers, 202, { since: "2020-01-01" }],
  ["GET /v1/jobs/:job", managers, 200],
  ["POST /v1/erasures", owners, 202, { event_ids: ["none"] }],
  ["GET /v1/erasures/:erasure", owners, 200],
  // It needs `webhooks:manage` too, which is checked after the body.
  ["POST /v1/imports", owners, 422, { orgs: 1 }],
  ["GET /v1/orgs", owners, 200],
  ["PUT /v1/orgs/:org", owners, 200, { name: "Changed" }],
  ["GET /v1/orgs/:org", owners, 200],
  ["DELETE /v1/orgs/:org", owners, 204],
  ["PUT /v1/admin-emails", keyHolders, 200, { admin_emails: [] }],
  // A key with `orgs:manage` alone gets past the door, and then may not give out a scope that it lacks.
  ["POST /v1/keys", keyHolders, 422, {}],
  ["POST /v1/console-links", keyHolders, 422, { role: "none" }],
  ["GET /v1/keys", keyHolders, 200],
  ["DELETE /v1/keys/:key", keyHolders, 204],
  ["GET /v1/audit-log", keyHolders, 200],
  ["GET /v1/me", anyKey, 200],
  ["DELETE /v1/console-sessions", keyHolders, 422],
  ["DELETE /v1/console-sessions/current", anyKey, 204],
];
const OWNED = /:(event|webhook|job|erasure|key)\b/;
const shapeOf = (route: string) => route.replace(/:[\w|:]+|\{\w+\}/g, "*");

describe.each(STORES)("on %s", (store) => {
  const server = shareServer(store);
  const orgs = {} as any;

  beforeAll(async () => {
    Object.assign(orgs, { own: await server.newOrg(), other: await server.newOrg() });
  });

  /** Makes the things that a route names, anew once a call has used them up. */
  async function pathFor(template: string, org) {
    const made = { file: "none.js", rejected: 1, name: "declared" } as any;
    const needs = (...names: string[]) => names.some((name) => template.includes(`:${name}`));
    if (needs("name")) await server.api.put(`/v1/event-types/${made.name}`, {});
    if (needs("org")) made.org = (await server.newOrg()).uid;
    if (needs("key")) made.key = (await addKey(org, "viewer", [READ])).id;
    if (needs("erasure")) made.erasure = (await org.post("/v1/erasures", { event_ids: ["none"] })).id;
    const type = `t${Math.random().toString(36).slice(2)}`;
    if (needs("webhook", "job")) {
      const sink = await startSink();
      made.webhook = (await addWebhook(org, { url: sink.url, events: [type] })).id;
      if (needs("waiting")) await org.post(`/v1/webhooks/${made.webhook}/pause`);
      if (needs("delivery", "waiting")) {
        await org.post("/v1/events", { type, data: 1 });
        const log = () => org.get(`/v1/webhooks/${made.webhook}/deliveries`).then((page) => page.data[0]);
        if (needs("delivery")) await expect.poll(log).toMatchObject({ status: "succeeded" });
        made.delivery = made.waiting = (await log()).id;
      }
    }
    if (needs("event")) made.event = (await org.post("/v1/events", event)).id;
    if (needs("job")) made.job = (await org.post(`/v1/webhooks/${made.webhook}/replay`, { since: "2020-01-01" })).id;
    return template.replace(/:(\w+)/g, (_, name) => made[name]);
  }

  const keys = new Map<string, string>();
  async function keyWith(role: string, scopes: string[], route: string) {
    // Org keys are rate limited, so each route has its own.
    const name = `${role} ${scopes} ${role === "operator" || route}`;
    if (!keys.has(name)) keys.set(name, (await addKey(orgs.own, role, scopes)).key);
    return keys.get(name);
  }

  test.each(ROUTES)("%s", async (route, allowed, status, body) => {
    const [method, template] = route.split(" ");
    const call = (path: string, key, org?: string) => server.api.request(method, path, body, { key, org });
    let path = await pathFor(template, orgs.own);
    if (!allowed) return expect([status].flat()).toContain((await call(path, null)).status);

    for (const key of [null, "inturn_key_unknown"]) expect((await call(path, key)).body.code).toBe("unauthorized");
    const foreign = OWNED.test(template) && (await pathFor(template, orgs.other));
    for (const [role, held] of Object.entries(SCOPES)) {
      const named = role === "operator" ? orgs.own.uid : undefined;
      const useless = held.filter((scope) => !allowed[role]?.includes(scope));
      if (useless.length > 0) {
        const { body } = await call(path, await keyWith(role, useless, route), named);
        expect(body, `${role} with ${useless}`).toMatchObject({ status: 403, code: "forbidden" });
      }
      for (const scope of allowed[role] ?? []) {
        const key = await keyWith(role, [scope], route);
        if (!named) expect((await call(path, key, orgs.other.uid)).status, `${role} names another org`).toBe(403);
        if (foreign) expect((await call(foreign, key, named)).status, `${role} with another org's id`).toBe(404);
        expect((await call(path, key, named)).status, `${role} with ${scope}`).toBe(status);
        if (method === "DELETE" || template.endsWith("/skip")) path = await pathFor(template, orgs.own);
      }
    }
    // It is still there for its owner, so the 404s were refusals.
    if (foreign) expect((await orgs.other.request(method, foreign, body)).status).toBe(status);
  });

  test.runIf(store === "sqlite")("every route has a row", async () => {
    const settings = readSettings({ dataDir: `${server.settings.dataDir}/second` });
    const log = { info() {}, warn() {}, error() {} };
    const { app, stop } = await startInstance(settings, { clock: new FakeClock(), log });
    // Without the patterns that constrain parameters.
    const tree: string = app.printRoutes({ commonPrefix: false }).replaceAll(/\(\^.*?\$\)/g, "");
    await stop();

    const parents: string[] = [];
    const served = [...tree.matchAll(/^(.*?)[├└]── (\S+)(?: \((.*)\))?$/gm)].flatMap(
      ([, indent, step, methods = ""]) => {
        parents.splice(indent.length / 4, Number.POSITIVE_INFINITY, step);
        return methods
          .split(", ")
          .flatMap((method) => (/^(HEAD)?$/.test(method) ? [] : `${method} ${parents.join("")}`));
      },
    );
    expect(served.length).toBeGreaterThan(Object.keys(operations).length);
    expect(served.map(shapeOf).sort()).toEqual(ROUTES.map(([route]) => shapeOf(route)).sort());
  });
});
