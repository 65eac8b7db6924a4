import { resolve } from "node:path";
import { Svix, Webhook } from "svix";
import { expect, it } from "vitest";
import { SvixApi, svixUrlOf } from "#dist/cli/import/svix-api";
import { localHttp } from "../client/local-http.js";
import { collect, sharedServer } from "../client/server.js";
import { compileProject } from "../client/user-project.js";
import { runCli } from "./run-cli.js";
import { SVIX_TOKEN, startSvixStandIn } from "./svix-stand-in.js";

const server = sharedServer();
const KEY = `whsec_${Buffer.alloc(18, 0xfb).toString("base64")}`;
const TUPLE = { type: "array", items: [{ type: "string" }] };

function environment(url: string, org: string) {
  const endpoint = (id: string, fields = {}, parts = {}) => ({
    ...{ id, url, ...fields },
    parts: { secret: { key: KEY }, headers: { headers: {}, sensitive: [] }, ...parts },
  });
  const headers = { headers: { "X-Team": "a", "User-Agent": "Old" }, sensitive: ["Authorization"] };
  return {
    types: [
      { name: "user.made", description: "A user", schemas: { 2: { required: ["id"] }, 10: { required: ["name"] } } },
      { name: "pair.made", description: "", deprecated: true, schemas: { 1: TUPLE } },
      { name: "beta.made", description: "Secret", featureFlags: ["beta"] },
    ],
    apps: [
      { id: "app_1", name: "Throttled", throttleRate: 5, metadata: { plan: "a" }, endpoints: [] },
      { id: "app_2", uid: null, name: "Empty", endpoints: [] },
      {
        ...{ id: "app_3", uid: org, name: "Acme" },
        endpoints: [
          endpoint(
            "ep_1",
            { uid: "main", description: "Main", filterTypes: ["user.made"], rateLimit: 50 },
            { headers },
          ),
          endpoint("ep_2", { uid: "events", disabled: true, throttleRate: 7 }),
          endpoint("ep_3", { channels: ["p1"] }),
          endpoint("ep_4", {}, { transformation: { enabled: true, code: "…" } }),
          endpoint("ep_5", {}, { secret: { key: `whpk_${"A".repeat(43)}=` } }),
        ],
      },
    ],
  };
}

const runImport = (svix: { url: string }, flags: string[] = [], token = SVIX_TOKEN) =>
  runCli(["import", "--from", "svix", "--svix-url", svix.url, ...flags], {
    env: { INTURN_URL: server.url, INTURN_API_KEY: server.key, SVIX_AUTH_TOKEN: token },
  });

it("moves an environment so that its receivers verify as before, and lists what stays behind", async () => {
  const [app, { uid, client }] = [await localHttp(), await server.newOrg()];
  const state: any = environment(app.url, uid);
  const svix = await startSvixStandIn(state);
  const created =
    "Orgs: 2 created, 1 updated, 0 unchanged. Webhooks: 4 created, 0 updated, 0 unchanged. Event types: 2 created";
  expect((await runImport(svix, ["--dry-run"])).stdout).toContain(created);
  expect(await collect(client.webhooks.list())).toEqual([]);

  const { code, stdout, stderr } = await runImport(svix);
  expect([code, stdout]).toEqual([1, expect.stringContaining(created)]);
  for (const line of [
    "user.made: its schemas before version 10",
    "beta.made: its declaration",
    "app_1: its rate limit of 5",
    "app_1: its metadata",
    "main of .*value of Authorization",
    "main of .*header User-Agent",
    "ep_2 of .*its uid events",
    "ep_3 of .*channels",
    "ep_4 of .*transformation",
  ])
    expect(stderr).toMatch(new RegExp(`^not carried over: .*${line}`, "m"));
  expect(stderr).toMatch(/^Endpoint ep_5 of .*Ed25519/m);
  expect(stdout + stderr).not.toContain(KEY.slice(6));

  const webhooks = (await collect(client.webhooks.list())).sort((a, b) => a.uid.localeCompare(b.uid));
  expect(webhooks).toMatchObject([
    { uid: "ep_2", status: "disabled", rate_limit: 7, events: ["*"] },
    { uid: "ep_3", filter: { "data.channels": { $in: ["p1"] } } },
    { uid: "ep_4", status: "disabled" },
    { uid: "main", format: "svix", ordering: "none", rate_limit: 50, events: ["user.made"], description: "Main" },
  ]);
  expect(await collect(client.eventTypes.list())).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ name: "user.made", schema: { required: ["name"] } }),
      expect.objectContaining({ name: "pair.made", deprecated: true, schema: expect.objectContaining(TUPLE) }),
    ]),
  );

  await client.webhooks.update("main", { headers: { "X-Team": "[redacted]", authorization: "Bearer kept" } });
  const again = await runImport(svix, ["--no-schemas"]);
  expect(again.stdout).toContain(
    "Orgs: 0 created, 0 updated, 3 unchanged. Webhooks: 0 created, 0 updated, 4 unchanged.",
  );
  expect(again.stderr).not.toContain("Authorization");

  await client.events.publish({ type: "user.made", data: { id: 1 } });
  await expect.poll(() => app.seen).toHaveLength(1);
  const { headers, body } = app.seen[0]!;
  const three = Object.fromEntries(Object.entries(headers).filter(([name]) => name.startsWith("svix-")));
  expect(new Webhook(KEY).verify(body, three)).toEqual({ id: 1 });
  expect(headers).toMatchObject({ "x-team": "a", authorization: "Bearer kept" });

  const [deleted, , inChannel] = state.apps[2].endpoints;
  state.apps[2].endpoints = [{ ...inChannel, channels: null }];
  expect((await runImport(svix)).stderr).toContain(`not carried over: Endpoint ${deleted.uid} of ${uid}: its deletion`);
  expect((await client.webhooks.get(inChannel.id)).filter).toBeNull();
});

it("waits as long as a 429 asks, and tries again after a fault", async () => {
  const times: number[] = [];
  const svix = await startSvixStandIn(environment("", "a"), (response, count) => {
    times.push(Date.now());
    if (count === 1) return response.writeHead(429, { "retry-after": "1" }).end();
    return count === 3 && response.writeHead(502).end();
  });
  expect(await new SvixApi(`${svix.url}/api/v1/`, SVIX_TOKEN).applications()).toHaveLength(3);
  expect(times[1]! - times[0]!).toBeGreaterThanOrEqual(1000);
});

it("stops at a wrong token, and does not show it", async () => {
  const { code, stderr } = await runImport(await startSvixStandIn({}), [], "hunter2");
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^error: Svix answered 401(?!.*hunter2).*SVIX_AUTH_TOKEN/)]);
});

it("asks what the svix package asks, and the package reads the stand-in's answers as the import does", async () => {
  const state = environment("https://example.com", "a");
  const [ours, theirs] = [await startSvixStandIn(state), await startSvixStandIn(state)];
  const api = new SvixApi(ours.url, SVIX_TOKEN);
  const [types, apps] = [await api.eventTypes(), await api.applications()];
  const endpoints = await api.endpoints(apps[2]);
  const details = await api.details(apps[2], endpoints[3]);

  const svix = new Svix(SVIX_TOKEN, { serverUrl: theirs.url });
  async function all(list, iterator?: string) {
    const page = await list({ limit: 250, iterator });
    return [...page.data, ...(page.done ? [] : await all(list, page.iterator))];
  }
  const read = [
    await all((options) => svix.eventType.list({ ...options, withContent: true })),
    await all((options) => svix.application.list(options)),
    await all((options) => svix.endpoint.list("app_3", options)),
    {
      ...(await svix.endpoint.getSecret("app_3", "ep_4")),
      ...(await svix.endpoint.getHeaders("app_3", "ep_4")),
      transformed: (await svix.endpoint.transformationGet("app_3", "ep_4")).enabled,
    },
  ];
  // The package keeps only the fields that it knows, so one that the stand-in made up would be missing.
  expect(JSON.parse(JSON.stringify(read))).toEqual([types, apps, endpoints, details]);
  const asked = ({ seen }) =>
    seen.map(({ method, url, headers }) => [method, url.split(/[?&]/).sort(), headers.authorization]);
  expect(asked(ours)).toEqual(asked(theirs));

  for (const token of ["a.eu", "a.us", "a.in", "a.ca", "a.au", "a"])
    expect(svixUrlOf(token)).toBe((new Svix(token) as any).requestCtx.baseUrl);
});

it("relies only on fields that the svix package's types have", () => {
  const source = `
    import type * as Theirs from ${JSON.stringify(resolve("node_modules/svix/dist/index.js"))};
    import type * as Ours from ${JSON.stringify(resolve("dist/cli/import/svix-api.js"))};
    type Fits<Our, Their extends Our & Record<Exclude<keyof Our, keyof Their>, never>> = Their;
    export type All = [
      Fits<Ours.SvixApplication, Theirs.ApplicationOut>,
      Fits<Ours.SvixEndpoint, Theirs.EndpointOut>,
      Fits<Ours.SvixEventType, Theirs.EventTypeOut>,
      Fits<Ours.SvixHeaders, Theirs.EndpointHeadersOut>,
      // @ts-expect-error
      Fits<{ madeUp?: string }, Theirs.EndpointOut>,
    ];`;
  compileProject({ "main.mts": source }, { noEmit: true, skipLibCheck: true, types: [] });
});
