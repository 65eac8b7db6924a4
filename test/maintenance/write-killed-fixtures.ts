// Has release 0.1.0 write the fixtures of a server that was killed at work. Give it the folder of a built checkout:
// npx tsx test/maintenance/write-killed-fixtures.ts ../inturn-0.1.0
import { execFileSync, fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTcpServer } from "node:net";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import pg from "pg";
import { apiAt, ENCRYPTION_KEY, LOOPBACK, OPERATOR_KEY } from "../support/api.js";
import { startCluster } from "../support/postgres-cluster.js";
import { until } from "./installation.js";
import { killedFixture, SECRET_PATHS } from "./killed-fixtures.js";
import { dumpSchema } from "./postgres-dump.js";

const release = resolve(process.argv[2]);
/** More than one step of a job takes. */
const REPLAYED = 520;

const receiver = createServer(async (request, response) => {
  const body = await text(request);
  if (request.url === "/stock") return response.end();
  if (request.url === "/notices") return response.end(body);
  response.statusCode = request.url === SECRET_PATHS.deleted ? 410 : body.includes("order.shipped") ? 500 : 200;
  response.end(`You asked for ${request.url}`);
});
const brokenMailServer = createTcpServer((socket) => socket.destroy());
for (const server of [receiver, brokenMailServer]) await once(server.listen(0, "127.0.0.1"), "listening");
const origin = `http://127.0.0.1:${receiver.address().port}`;

async function startRelease(location: object) {
  const options = {
    ...location,
    ...{ port: 0, operatorKey: OPERATOR_KEY, encryptionKey: ENCRYPTION_KEY, allowNetworks: LOOPBACK },
    ...{ smtpUrl: `smtp://127.0.0.1:${brokenMailServer.address().port}`, mailFrom: "inturn@example.com" },
  };
  const child = fork(new URL("release-server.ts", import.meta.url), [release, JSON.stringify(options)]);
  const killAtExit = () => child.kill("SIGKILL");
  process.on("exit", killAtExit);
  const [url] = await once(child, "message");
  return { api: apiAt(url, OPERATOR_KEY, "acme"), kill: () => killAtExit() && once(child, "exit") };
}

/** Leaves `chat` failing in a rotation's overlap, and `stock` and `notices` paused, so that nothing is due. */
async function fill(api) {
  await api.put("/v1/orgs/acme", { name: "Acme", allow_private: true, admin_emails: ["ops@example.com"] });
  const create = async (uid: string, path: string, settings: object) =>
    (await api.post("/v1/webhooks", { uid, url: origin + path, ...settings })).secret;
  const drained = (uid: string) => until(async () => (await api.get(`/v1/webhooks/${uid}`)).backlog === 0);
  const chat = { events: ["order.*"], description: "Team chat", first_sequence: 40, retry_schedule: "1ms,1ms,10h" };
  const secrets = {
    chat: [await create("chat", SECRET_PATHS.chat, chat)],
    stock: [await create("stock", "/stock", { events: ["stock.*"], ordering: "per_object" })],
    notices: [await create("notices", "/notices", { events: ["webhook.*"] })],
  };
  await create("deleted", SECRET_PATHS.deleted, { events: ["order.paid"] });
  secrets.chat.unshift((await api.post("/v1/webhooks/chat/rotate-secret", { overlap_hours: 168 })).secret);

  const counted = (n: number) => ({ type: "stock.counted", object: { type: "item", id: n % 7 }, data: n });
  await api.post("/v1/events/batch", { events: Array.from({ length: REPLAYED }, (_, n) => counted(n)) });
  await api.post("/v1/events", { type: "order.paid", data: 0 });
  await until(async () => (await api.get("/v1/webhooks/deleted")).status === "disabled");
  await api.delete("/v1/webhooks/deleted");
  await drained("notices");
  await api.post("/v1/webhooks/notices/pause");
  await drained("stock");
  await api.post("/v1/webhooks/stock/pause");
  await api.post("/v1/events", { type: "order.shipped", data: 1 });
  await until(async () => (await api.get("/v1/webhooks/chat")).consecutive_failures === 3);
  return { secrets, cursor: (await api.get("/v1/webhook-events?limit=1000")).next_cursor };
}

const replay = (api) => api.post("/v1/webhooks/stock/replay", { since: "2026-01-01", status: "all" });
const finished = (api, job) => until(async () => (await api.get(`/v1/jobs/${job.id}`)).status === "done");

/** What the release itself makes of its data when it starts again. */
async function readBacklogs(location: object, job) {
  const { api, kill } = await startRelease(location);
  await finished(api, job);
  await until(async () => (await api.get("/v1/webhooks/chat")).backlog === 4);
  const backlogs = {};
  for (const uid of ["chat", "stock", "notices"]) {
    const { data } = await api.get(`/v1/webhooks/${uid}/deliveries?limit=1000`);
    const waiting = data.filter(({ status }) => status === "pending" || status === "retrying").reverse();
    backlogs[uid] = waiting.map(({ id, event_id, sequence }) => [sequence, event_id, id]);
  }
  await kill();
  return backlogs;
}

const save = (name: string, content: Buffer | string) => writeFileSync(killedFixture(name), gzipSync(content));

async function writeSqlite(dataDir: string) {
  const { api, kill } = await startRelease({ dataDir });
  const made = await fill(api);
  const job = await replay(api);
  await finished(api, job);
  for (const data of [2, 3, 4]) await api.post("/v1/events", { type: "order.shipped", data });
  const backup = join(dataDir, "backup.db");
  execFileSync(process.execPath, [`${release}/dist/cli/main.js`, "backup", backup, "--data-dir", dataDir]);
  await kill();
  for (const name of ["inturn.db", "inturn.db-wal", "backup.db"]) save(name, readFileSync(join(dataDir, name)));
  save("sqlite.json", JSON.stringify({ ...made, backlogs: await readBacklogs({ dataDir }, job) }));
}

async function writePostgres(databaseUrl: string) {
  const { api, kill } = await startRelease({ databaseUrl });
  const made = await fill(api);
  await api.post("/v1/events", { type: "order.shipped", data: 2 });
  const client = new pg.Client(databaseUrl);
  await client.connect();
  // The search for background work reads this table, so the job stays at its first step.
  await client.query("begin; lock table inturn.mail");
  const job = await replay(api);
  await kill();
  await client.query("rollback; update inturn.servers set expires_at = '2000-01-01'");
  for (const n of [3, 4])
    await client.query(`select inturn.publish('order.shipped', '${n}'::json, 'acme', id => 'sql-${n}')`);
  await client.end();
  save("postgres.sql", await dumpSchema(databaseUrl));
  save("postgres.json", JSON.stringify({ ...made, backlogs: await readBacklogs({ databaseUrl }, job) }));
}

const dataDir = mkdtempSync(join(tmpdir(), "inturn-"));
const cluster = await startCluster(["fsync=off"]);
try {
  await writeSqlite(dataDir);
  await writePostgres(cluster.url);
} finally {
  rmSync(dataDir, { recursive: true });
  await cluster.remove();
  receiver.close().closeAllConnections();
  brokenMailServer.close();
}
