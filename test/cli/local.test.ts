import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Webhook } from "standardwebhooks";
import { describe, expect, it } from "vitest";
import { createClient, jsonText } from "#dist/client/index";
import { localHttp } from "../client/local-http.js";
import { sharedServer } from "../client/server.js";
import { userProject } from "../client/user-project.js";
import { freePort } from "../support/ports.js";
import { programs } from "../support/programs.js";
import { cliForNewOrg, runCli, startCli, startProgram } from "./run-cli.js";

const verified = (secret: string, seen) => seen.map(({ body, headers }) => new Webhook(secret).verify(body, headers));

async function startDev(cwd: string, forwardTo: string, ...options: string[]) {
  const dev = startCli(["dev", "--forward-to", forwardTo, "--port", "0", ...options], { cwd });
  const curl = await dev.prints(/(curl .*)/);
  const env = { INTURN_URL: await dev.prints(/is at (\S+),/) };
  const run = (...args: string[]) => runCli(args, { cwd, env });
  return { ...dev, curl, env, run, secret: await dev.prints(/Secret: +(\S+)/) };
}

describe("dev", () => {
  it.runIf(programs.curl)(
    "prints a curl line that works, and keeps its secret and backlog across a restart",
    async () => {
      const cwd = userProject();
      const port = await freePort();
      const first = await startDev(cwd, `http://127.0.0.1:${port}/hooks`);
      expect((await startProgram("sh", ["-c", first.curl]).ended).stdout).toContain('"id":"evt_');
      await first.prints(/invoice\.paid .*trying again/);
      expect((await first.stop()).code).toBe(0);

      const app = await localHttp();
      const second = await startDev(cwd, app.url);
      await second.prints(/invoice\.paid {2}204/);
      expect(second.secret).toBe(first.secret);
      expect(verified(first.secret, app.seen)).toMatchObject([{ sequence: 1, data: { total: 42 } }]);

      await second.run("webhooks", "rotate", "dev", "--overlap-hours", "0");
      await second.stop();
      const third = await startDev(cwd, app.url);
      await third.run("webhooks", "test", "dev");
      expect(verified(third.secret, app.seen.slice(1))).toMatchObject([{ test: true }]);
    },
  );

  it("outlasts an outage longer than the retries and the pause, and keeps the order", async () => {
    let failing = true;
    const taken: unknown[] = [];
    const app = await localHttp(({ body }, response) => {
      if (!failing) taken.push(JSON.parse(body).data);
      response.writeHead(failing ? 502 : 204).end();
    });
    const dev = await startDev(userProject(), app.url);
    // A short schedule plays the whole outage in a moment.
    await dev.run("webhooks", "update", "dev", "--retry-schedule", "5ms,5ms,5ms");
    for (const data of ["1", "2", "3"]) await dev.run("send", "a.b", data);
    await expect.poll(() => app.seen.length).toBeGreaterThan(40);
    await dev.run("webhooks", "update", "dev", "--retry-schedule", "none");
    const attempts = app.seen.length;
    await expect.poll(() => app.seen.slice(attempts).some(({ body }) => JSON.parse(body).data === 1)).toBe(true);
    failing = false;
    await expect.poll(() => taken).toEqual([1, 2, 3]);
  });

  it("gives up on an event that the app refuses while it takes others, and says so", async () => {
    const app = await localHttp(({ body }, response) => {
      if (body.includes("a.bad")) response.writeHead(500).end();
      // Longer than `dev` takes between two looks.
      else setTimeout(() => response.writeHead(204).end(), 600);
    });
    const cwd = userProject({ "events.jsonl": '{"type":"a.bad","data":1}\n{"type":"a.good","data":1}\n' });
    const dev = await startDev(cwd, app.url);
    await dev.run("webhooks", "update", "dev", "--retry-schedule", "5ms");
    await dev.run("send", "events.jsonl");
    await dev.prints(/a\.good {2}204/);
    await dev.prints(/a\.bad {2}500 \(gave up\)/);
  });

  it("sends batches, and prints a line for each event", async () => {
    const app = await localHttp();
    const cwd = userProject({ "events.jsonl": '{"type":"a.one","data":1}\n{"type":"a.two","data":2}\n' });
    const dev = await startDev(cwd, app.url, "--batch", "10");
    await dev.run("send", "events.jsonl");
    await dev.prints(/a\.one {2}204\n.*a\.two {2}204/);
    expect(verified(dev.secret, app.seen)).toMatchObject([[{ data: 1 }, { data: 2 }]]);
    expect((await dev.run("webhooks", "update", "dev", "--batch", "none")).code).toBe(0);
  });

  it("says so when the app's 410 disables the webhook", async () => {
    const dev = await startDev(userProject(), (await localHttp((_, response) => response.writeHead(410).end())).url);
    await dev.run("send", "a.b", "1");
    await dev.prints(/answered 410 Gone.*inturn webhooks resume dev/);
  });
});

describe("the operator key", () => {
  it("is replaced beside the database when its file is stale, is lost, or the server is down", async () => {
    const cwd = userProject();
    const dev = await startDev(cwd, (await localHttp()).url);
    const file = join(cwd, "inturn-data/operator.key");
    const createKey = async () => JSON.parse((await dev.run("keys", "create", "--json")).stdout).key;
    const roleOf = async (apiKey: string) => (await createClient({ url: dev.env.INTURN_URL, apiKey }).me()).role;

    writeFileSync(file, "a-key-that-the-server-never-had");
    expect(await dev.run("webhooks")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("keys create --local"),
    });
    expect(await roleOf(await createKey())).toBe("operator");
    const chosen = await runCli(["keys", "create"], { cwd, env: { ...dev.env, INTURN_API_KEY: "a-wrong-key" } });
    expect(chosen).toMatchObject({ code: 1, stdout: "" });
    rmSync(file);
    expect(await roleOf(await createKey())).toBe("operator");

    await dev.stop();
    writeFileSync(file, "a-key-that-the-server-never-had");
    expect(await createKey()).toMatch(/^\S{24,}$/);
  });

  it("goes to loopback addresses only", async () => {
    const { findKey } = await import("#dist/cli/connection");
    const dataDir = userProject({ "operator.key": "found\n" });
    const keyFor = (server: string) => findKey({ server, dataDir });
    expect(["http://localhost:1", "http://127.0.0.2", "http://[::1]:7117"].map(keyFor)).toEqual([
      "found",
      "found",
      "found",
    ]);
    for (const remote of [
      "https://example.com",
      "http://127.0.0.1.example.com",
      "http://localhost@example.com",
      "http://10.0.0.1",
    ]) {
      expect(keyFor(remote)).toBeUndefined();
    }
  });
});

describe("listen", () => {
  const server = sharedServer();

  it("sends what is waiting in batches of bounded size, and a refused batch one by one", async () => {
    const { client, env } = await cliForNewOrg(server);
    const app = await localHttp(({ body }, response) => response.writeHead(/"n3".*"n4"/.test(body) ? 413 : 204).end());
    const data = (n: number) => (n < 6 ? n : "x".repeat(600_000));
    await client.events.publishBatch(
      [0, 1, 2, 3, 4, 5, 6, 7].map((n) => ({ id: `n${n}`, type: "a.b", data: data(n) })),
    );
    const listening = startCli(["listen", "--forward-to", app.url, "--batch", "3", "--since", "1h"], { env });
    await listening.prints(/n7 {2}a\.b {2}204/);
    const batches = verified(await listening.prints(/Secret: (\S+)/), app.seen);
    expect(batches.map((batch) => batch.map(({ id }) => id).join())).toEqual([
      "n0,n1,n2",
      "n3,n4,n5",
      "n3",
      "n4",
      "n5",
      "n6",
      "n7",
    ]);
    expect(app.seen.filter(({ headers }) => !headers["webhook-id"].startsWith("batch:"))).toEqual([]);
  });

  it("waits for the app, then posts signed events in order under a stable secret", async () => {
    const { client, env } = await cliForNewOrg(server);
    const { key } = await client.keys.create({ name: "listen", role: "viewer", scopes: ["events:read"] });
    const port = await freePort();
    const start = () =>
      startCli(["listen", "--forward-to", `http://127.0.0.1:${port}/in`, "--events", "a.*"], {
        env: { ...env, INTURN_API_KEY: key },
      });
    await client.events.publish({ type: "a.old", data: 0 });
    const listening = start();
    const secret = await listening.prints(/Secret: (\S+)/);
    await client.events.publishBatch([
      { type: "a.first", data: jsonText("9007199254740993") },
      { type: "b.unwanted", data: 0 },
      { type: "a.second", data: 2, object: { type: "o", id: "1" } },
    ]);
    await listening.prints(/a\.first {2}The connection was refused/);
    const app = await localHttp(undefined, port);
    await listening.prints(/a\.second {2}204/);

    const { data_text: _text, ...second } = (await client.events.list({ type: ["a.second"] })).data[0];
    expect(verified(secret, app.seen)).toMatchObject([
      { type: "a.first", sequence: 1 },
      { ...second, sequence: 2, test: false },
    ]);
    expect(app.seen[0]!.body).toContain('"data":9007199254740993');
    expect((await listening.stop()).code).toBe(0);
    expect(await start().prints(/Secret: (\S+)/)).toBe(secret);
  });
});

it("demo fills a server that its link opens, and leaves nothing behind", async () => {
  const demo = startCli(["demo", "--port", "0"]);
  const link = new URL(await demo.prints(/console: (\S+)/));
  const dataDir = await demo.prints(/--data-dir (\S+)/);
  const { token } = await createClient({ url: link.origin }).console.createSession(link.hash.replace("#link=", ""));
  const client = createClient({ url: link.origin, apiKey: token });
  const delivering = { last_success_at: expect.any(String) };
  await expect
    .poll(async () => (await client.webhooks.list({ all_orgs: true })).data)
    .toMatchObject([
      delivering,
      delivering,
      { ...delivering, org: "example-shop" },
      { last_success_at: null, consecutive_failures: expect.toSatisfy((count) => count > 0) },
    ]);
  const { buckets } = await client.stats.get({ all_orgs: true });
  expect(buckets.filter((bucket) => bucket.succeeded > 0).length).toBeGreaterThan(12);
  expect(await demo.stop()).toMatchObject({ code: 0, stderr: "" });
  expect(existsSync(dataDir)).toBe(false);
});
