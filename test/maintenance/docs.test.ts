import { once } from "node:events";
import { chmodSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { delimiter, join } from "node:path";
import { pipeline } from "node:stream";
import { verify } from "@octokit/webhooks-methods";
import { parse } from "csv-parse/sync";
import Stripe from "stripe";
import { expect, onTestFinished, test } from "vitest";
import { MAIN, startProgram } from "../cli/run-cli.js";
import { codeBlocks, userProject } from "../client/user-project.js";
import { OPERATOR_KEY } from "../support/api.js";
import { createDatabase, hasPostgres, query } from "../support/postgres.js";
import { programs } from "../support/programs.js";
import { startServerProcess } from "../support/server-process.js";
import { startSink } from "../support/sink.js";
import { startTestServer } from "../support/test-server.js";
import { envOf } from "./support.js";

/** A shell beside the server, with `inturn` on its path. */
function shellBeside(server) {
  const cwd = userProject({ inturn: `#!/bin/sh\nexec "${process.execPath}" "${MAIN}" "$@"\n` });
  chmodSync(join(cwd, "inturn"), 0o755);
  const env = envOf(server, {
    PATH: cwd + delimiter + process.env.PATH,
    INTURN_URL: server.url,
    INTURN_API_KEY: OPERATOR_KEY,
  });
  return async (script: string) => {
    const { code, stdout, stderr } = await startProgram("sh", ["-ec", script], { cwd, env }).ended;
    expect(code, script + stderr).toBe(0);
    return stdout;
  };
}

const isInRunbook = (block: string) =>
  readFileSync("docs/operations.md", "utf8").split("## Attention")[0].includes(block);

async function startProxy() {
  const tunnels: string[] = [];
  const proxy = createServer().on("connect", (request, socket) => {
    tunnels.push(request.url);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(socket, connect(Number(request.url.split(":").at(-1)), "127.0.0.1"), socket, () => {});
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  return { url: `http://127.0.0.1:${proxy.address().port}`, tunnels };
}

test.runIf(programs.curl)("the commands of operations.md run, and it names the metrics that there are", async () => {
  const server = await startTestServer("sqlite", { encryptionKey: undefined });
  const { text } = await server.api.request("GET", "/metrics");
  const names = (source: string, pattern: RegExp) => [...new Set(source.match(pattern))].sort();
  expect(names(readFileSync("docs/operations.md", "utf8"), /inturn_\w+/g)).toEqual(
    names(text, /(?<=# TYPE )inturn_\w+/g),
  );

  const run = shellBeside(server);
  for (const block of codeBlocks("docs/operations.md", "sh").filter((block) => !isInRunbook(block))) {
    if (block.includes("inturn restore")) await server.inturn.stop();
    await run(block);
  }
  await server.restart();
  expect((await server.api.get("/v1/keys")).data).toMatchObject([{ role: "operator", scopes: ["metrics:read"] }]);
});

test.runIf(programs.curl)("the runbook finds what customers have missed, and sends it", async () => {
  const server = await startTestServer("sqlite", { retrySchedule: "1ms" });
  await server.api.put("/v1/orgs/acme", { name: "Acme", allow_private: true });
  const api = server.api.as({ org: "acme" });
  const gone = await startSink(() => 410);
  const down = await startSink(() => ({ status: 500, body: '=HYPERLINK("x"),\n2' }));
  await api.post("/v1/webhooks", { uid: "billing", url: gone.url, events: ["*"] });
  await api.post("/v1/webhooks", { uid: "shop", url: down.url, events: ["*"] });
  const state = async () => (await api.get("/v1/webhooks")).data.map((each) => `${each.attention} ${each.exhausted}`);
  for (const data of [1, 2]) {
    await api.post("/v1/events", { type: "a", data });
    await expect.poll(state).toEqual(["disabled 0", `failing ${data}`]);
  }
  for (const sink of [gone, down]) sink.answer = () => 204;

  const run = shellBeside(server);
  let output = "";
  for (const block of codeBlocks("docs/operations.md", "sh").filter(isInRunbook)) output += await run(block);
  expect(output).toMatch(/billing +disabled \(gone\).*waits_for +the webhook is disabled.*Queued 1 missed event/s);
  expect(output).toMatch(
    /inturn_lag_seconds \d.*Would resume 0 webhooks and replay 2 deliveries.*queued 2 deliveries/s,
  );
  const missed = parse(await run("cat missed.csv"), { columns: true });
  expect(missed).toMatchObject(Array(2).fill({ org: "acme", response_body: String.raw`'=HYPERLINK("x"),\n2` }));
  expect((await gone.take(3)).map(({ body }) => body.data)).toEqual([1, 1, 2]);
  await expect.poll(state).toEqual(["null 0", "null 0"]);
});

test.skipIf(!hasPostgres)("the examples of postgresql.md migrate and publish", async () => {
  const [server, sink, databaseUrl] = [await startTestServer("sqlite"), await startSink(), await createDatabase()];
  await server.api.post("/v1/webhooks", { url: sink.url, events: ["order.*"] });
  await server.inturn.stop();
  for (const block of codeBlocks("docs/postgresql.md", "sh"))
    await shellBeside(server)(block.replace(/postgres:\S+/, databaseUrl));
  for (const block of codeBlocks("docs/postgresql.md", "sql")) await query(databaseUrl, block);
  await server.restart({ databaseUrl });
  expect((await sink.take(2)).map(({ body }) => body.data)).toEqual([{ id: 1 }, { id: 1, status: "shipped" }]);
});

test("the webhooks of moving-in.md pass GitHub's and Stripe's verifiers, with a user agent and a proxy", async () => {
  const [sink, proxy] = [await startSink(), await startProxy()];
  const server = await startServerProcess({ INTURN_USER_AGENT: "Shop-Hooks/2.0", INTURN_PROXY_URL: proxy.url });
  onTestFinished(server.stop);
  const [event, ...webhooks] = codeBlocks("docs/moving-in.md", "json").map((block) =>
    JSON.parse(block.replace("https://example.com", sink.url)),
  );
  for (const webhook of webhooks) await server.api.post("/v1/webhooks", webhook);
  await server.api.post("/v1/events", event);

  const [github, stripe] = (await sink.take(2)).toSorted((a, b) => a.path.localeCompare(b.path));
  const [{ secret }] = webhooks;
  expect(await verify(secret, github.text, github.headers["x-hub-signature-256"])).toBe(true);
  expect(github.headers).toMatchObject({ "x-github-delivery": event.id, "x-github-event": event.type });
  expect(Stripe.webhooks.constructEvent(stripe.text, stripe.headers["stripe-signature"], secret)).toEqual(event.data);
  expect(stripe.headers).toMatchObject({ "x-kb-sequence": "5001", "user-agent": "Shop-Hooks/2.0" });
  expect([...new Set(proxy.tunnels)]).toEqual([new URL(sink.url).host]);
});
