import { expect, it } from "vitest";
import { jsonText } from "#dist/client/index";
import { localHttp } from "../client/local-http.js";
import { sharedServer } from "../client/server.js";
import { cliForNewOrg, startCli } from "./run-cli.js";

const server = sharedServer();
const EXACT = '{"z":9007199254740993,"b":1.10,"c":1e400,"2":0}';

it("sets every setting of a webhook, and clears them with none", async () => {
  const { json } = await cliForNewOrg(server);
  const app = await localHttp();
  const legacy = { header: "X-Sig", signed: "{body}", value: "{digest}", encoding: "hex" };
  const created = await json(
    ...["webhooks", "create", "--url", app.url, "--events", "a.*, b", "--events", "c", "--uid", "all"],
    ...["--description", "Note", "--payload", "thin", "--format", "compact", "--header-prefix", "X-Us"],
    ...["--batch", "20"],
    ...["--ordering", "none", "--max-in-flight", "4", "--rate-limit", "0.5", "--retry-schedule", "1m,2h"],
    ...["--filter", '{"data.n":1}', "--header", "X-A: b:c", "--header", "X-B:d", "--signature-scheme", "ed25519"],
    ...[
      "--legacy-signature",
      JSON.stringify(legacy),
      "--header-names",
      '{"id":"X-Id"}',
      "--secret",
      "sixteen-characters",
    ],
  );
  expect(created).toMatchObject({
    ...{ events: ["a.*", "b", "c"], description: "Note", payload: "thin", format: "compact", header_prefix: "X-Us" },
    batch: { max_events: 20 },
    ...{ ordering: "none", max_in_flight: 4, rate_limit: 0.5, retry_schedule: ["1m", "2h"], filter: { "data.n": 1 } },
    ...{
      signature_scheme: "ed25519",
      legacy_signature: legacy,
      header_names: { id: "X-Id" },
      secret: "sixteen-characters",
    },
  });
  await json("webhooks", "test", "all");
  expect(app.seen[0]!.headers).toMatchObject({ "x-a": "b:c", "x-b": "d" });

  const cleared = ["--rate-limit", "--retry-schedule", "--filter", "--header", "--description"].flatMap((flag) => [
    flag,
    "none",
  ]);
  expect(await json("webhooks", "update", "all", ...cleared, "--legacy-signature", "false")).toMatchObject({
    ...{ rate_limit: null, retry_schedule: null, filter: null, headers: null, description: null },
    ...{ legacy_signature: false, ordering: "none", max_in_flight: 4 },
  });
});

it("changes a webhook's state and secret, and deletes it only when told twice", async () => {
  const { client, run, json } = await cliForNewOrg(server);
  const { id, secret } = await client.webhooks.create({ url: (await localHttp()).url, events: ["*"] });
  expect((await run("webhooks", "pause", id)).stdout).toBe(`${id} is paused (manual), with 0 deliveries waiting.\n`);
  expect((await json("webhooks", "disable", id)).status).toBe("disabled");
  expect((await json("webhooks", "resume", id)).status).toBe("active");
  expect((await json("webhooks", "rotate", id, "--overlap-hours", "1.5")).secret).not.toBe(secret);
  expect((await json("webhooks", "revoke-previous", id)).previous_secret_expires_at).toBeNull();
  expect(await run("webhooks", "delete", id)).toMatchObject({ code: 1, stderr: expect.stringContaining("--yes") });
  expect((await run("webhooks")).stdout).toMatch(new RegExp(`^ID +UID +STATUS.*\\n${id} +- +active`));
  await json("webhooks", "delete", id, "--yes");
  expect(await json("webhooks")).toEqual([]);
});

it("explains a stuck queue and mends it, showing the receiver's text as text", async () => {
  const { client, run, json } = await cliForNewOrg(server);
  let status = 500;
  const app = await localHttp((_, response) => response.writeHead(status).end("\x1b[2Jdown\n\u009b\u202e"));
  const { id } = await client.webhooks.create({ url: app.url, events: ["*"], retry_schedule: "1h" });
  await client.events.publish({ type: "a.b", data: 1 });
  await expect.poll(async () => (await client.webhooks.queue(id)).head?.status).toBe("retrying");
  const [delivery] = await json("deliveries", id, "--status", "retrying");
  for (const args of [
    ["webhooks", "queue", id],
    ["deliveries", "show", id, `${delivery.id}`],
    ["webhooks", "test", id],
  ]) {
    const { stdout, code } = await run(...args);
    expect(stdout).toContain("\\u001b[2Jdown\\n\\u009b\\u202e");
    expect(code).toBe(args[1] === "test" ? 1 : 0);
  }

  status = 200;
  expect((await json("deliveries", "skip", id, `${delivery.id}`)).status).toBe("skipped");
  const replayed = await run("deliveries", "replay", id, "--since", "1h", "--status", "skipped");
  expect(replayed.stdout).toBe("Queued 1 delivery again.\n");
  await expect.poll(async () => (await client.deliveries.get(id, delivery.id)).status).toBe("succeeded");
  expect((await json("deliveries", "retry", id, `${delivery.id}`)).status).toBe("succeeded");
  await json("deliveries", "redeliver", id, `${delivery.id}`);
  await expect.poll(() => app.seen.length).toBe(4);
});

it("shows event data as published, and says when a list is cut", async () => {
  const { client, run, json } = await cliForNewOrg(server);
  await client.events.publish({ type: "a.b", data: jsonText(EXACT), id: "exact" });
  await client.events.publish({ type: "c.d", data: "\u009b2J", object: { type: "o", id: "\x1b[1m" } });
  for (const args of [[], ["--json"], ["show", "exact"], ["show", "exact", "--json"]]) {
    const { stdout } = await run("events", ...args);
    expect(stdout).toContain(EXACT);
    expect(stdout.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  }
  expect((await json("events", "--type", "c.*")).map(({ data }) => data)).toEqual(["\u009b2J"]);
  expect(await run("events", "--limit", "1")).toMatchObject({
    stdout: expect.stringContaining("c.d"),
    stderr: expect.stringContaining("--all"),
  });
  expect((await run("events", "erase", "exact", "--yes")).stdout).toBe("Erased the data of 1 event.\n");
  expect((await client.events.get("exact")).data).toBeNull();
});

it("follows new events only, until stopped", async () => {
  const { client, env } = await cliForNewOrg(server);
  await client.events.publish({ type: "a.b", data: "old" });
  const following = startCli(["events", "--follow", "--json"], { env });
  await following.prints(/Following/);
  await client.events.publish({ type: "a.b", data: "new" });
  await following.prints(/"new"/);
  const { code, stdout } = await following.stop();
  expect([code, JSON.parse(stdout).data]).toEqual([0, "new"]);
});

it("creates, changes and deletes an org, and never overwrites one by creating it", async () => {
  const { run, json } = await cliForNewOrg(server);
  await json("orgs", "create", "acme", "--name", "Acme", "--allow-private", "--admin-emails", "a@example.com");
  expect(await run("orgs", "create", "acme")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("exists already"),
  });
  expect(await json("orgs", "update", "acme", "--admin-emails", "")).toMatchObject({
    name: "Acme",
    allow_private: true,
    admin_emails: [],
  });
  expect((await run("orgs", "update", "amce")).code).toBe(1);
  await json("orgs", "delete", "acme", "--yes");
  expect(await json("orgs", "--search", "acme")).toEqual([]);
});

it("keeps the keys and console links of an org to that org", async () => {
  const { uid, json } = await cliForNewOrg(server);
  const key = await json("keys", "create");
  expect(key).toMatchObject({ role: "admin", org: uid, scopes: ["webhooks:manage", "events:read"] });
  await json("keys", "revoke", key.id);
  expect(await json("keys")).toEqual([]);
  const link = new URL((await json("console")).url);
  const { token } = await server.client.console.createSession(link.hash.replace("#link=", ""));
  const me = await fetch(`${server.url}/v1/me`, { headers: { authorization: `Bearer ${token}` } });
  expect(await me.json()).toMatchObject({ role: "admin", org: { uid }, allow_keys: false });
});

it("gives a key its expiry and a link its options, and ends a person's sessions", async () => {
  const { json } = await cliForNewOrg(server);
  const key = await json("keys", "create", "--expires", "90d");
  expect((Date.parse(key.expires_at) - Date.parse(key.created_at)) / 86_400_000).toBeCloseTo(90, 1);

  const link = await json("console", "--name", "support", "--allow-keys", "--theme", "dark");
  const fields = new URLSearchParams(new URL(link.url).hash.slice(1));
  expect(fields.get("theme")).toBe("dark");
  const { token } = await server.client.console.createSession(fields.get("link"));
  const me = () => fetch(`${server.url}/v1/me`, { headers: { authorization: `Bearer ${token}` } });
  expect(await (await me()).json()).toMatchObject({ name: "support", allow_keys: true });
  await json("console", "--end", "support");
  expect((await me()).status).toBe(401);
});
