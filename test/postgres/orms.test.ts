import { readFileSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import { drizzle } from "drizzle-orm/node-postgres";
import { drizzle as drizzleOnPostgresJs } from "drizzle-orm/postgres-js";
import knex from "knex";
import { Kysely, PostgresDialect } from "kysely";
import pg from "pg";
import postgres from "postgres";
import { describe, expect, onTestFinished, test } from "vitest";
import {
  createClient,
  fromDrizzle,
  fromKnex,
  fromKysely,
  fromPostgresJs,
  fromPrisma,
  jsonText,
  publish,
} from "#dist/client/index";
import { startProgram } from "../cli/run-cli.js";
import { codeBlocks, compileProject, userProject } from "../client/user-project.js";
import { hasPostgres, query } from "../support/postgres.js";
import { programs } from "../support/programs.js";
import { startSink } from "../support/sink.js";
import { startTestServer } from "../support/test-server.js";
import { createPrisma } from "./prisma.mjs";

function closing<Handle>(handle: Handle, close: string) {
  onTestFinished(() => handle[close]());
  return handle;
}
const poolOn = (url: string) => closing(new pg.Pool({ connectionString: url }), "end");

async function byHand(client, work) {
  await client.query("begin");
  await work(client).then(
    () => client.query("commit"),
    (error) => client.query("rollback").then(() => Promise.reject(error)),
  );
}
async function clientOn(url: string) {
  const client = closing(new pg.Client(url), "end");
  await client.connect();
  return client;
}

/** For each library: how to open its top-level handle, run a transaction on it, and adapt either. */
const LIBRARIES = {
  pg: [clientOn, byHand, (client) => client],
  "a wrapper round pg": [clientOn, byHand, (client) => ({ query: (text, values) => client.query(text, values) })],
  "Drizzle on pg": [(url) => drizzle(poolOn(url)), (db, work) => db.transaction(work), fromDrizzle],
  "Drizzle on postgres.js": [
    (url) => drizzleOnPostgresJs(closing(postgres(url), "end")),
    (db, work) => db.transaction(work),
    fromDrizzle,
  ],
  Knex: [
    (connection) => closing(knex({ client: "pg", connection }), "destroy"),
    (db, work) => db.transaction(work),
    fromKnex,
  ],
  Kysely: [
    (url) => new Kysely({ dialect: new PostgresDialect({ pool: poolOn(url) }) }),
    (db, work) => db.transaction().execute(work),
    fromKysely,
  ],
  "postgres.js": [(url) => closing(postgres(url), "end"), (sql, work) => sql.begin(work), fromPostgresJs],
  Prisma: [
    (url) => closing(createPrisma(url), "$disconnect"),
    (prisma, work) => prisma.$transaction(work, { maxWait: 30_000, timeout: 30_000 }),
    fromPrisma,
  ],
};

async function setUp() {
  const [server, sink] = [await startTestServer("postgres"), await startSink()];
  await server.api.post("/v1/webhooks", { url: sink.url, events: ["*"] });
  return { server, sink, url: server.settings.databaseUrl };
}

describe.skipIf(!hasPostgres)("publishing in a transaction", () => {
  test.each(Object.keys(LIBRARIES))(
    "of %s commits and rolls back with it, and is refused outside one",
    async (name) => {
      const [open, transact, adapt] = LIBRARIES[name];
      const { server, sink, url } = await setUp();
      const db = await open(url);
      const text = String.raw`{"n":9007199254740993,"s":"it's ? $1 \\ \u0000 é😀"}`;
      const event = { type: "order.paid", data: jsonText(text), object: { type: "order", id: 7 } };

      for (const send of [publish, server.inturn.publish]) {
        const outside = async () => send({ ...event, id: "outside" }, { transaction: adapt(db) });
        await expect(outside()).rejects.toThrow("is not an open transaction");
        const undone = transact(db, async (tx) => {
          await send({ ...event, id: "undone" }, { transaction: adapt(tx) });
          throw new Error("Undo it");
        });
        await expect(undone).rejects.toThrow("Undo it");
        await transact(db, (tx) => send(event, { transaction: adapt(tx), org: "default" }));
      }
      for (const { body, text: arrived } of await sink.take(2)) {
        expect(body).toMatchObject({ id: expect.stringMatching(/^evt_/), object: { type: "order", id: "7" } });
        expect(arrived).toContain(`"data":${text}`);
      }
      expect((await server.api.get("/v1/webhook-events")).data).toHaveLength(2);
    },
  );

  test("a pool, an unwrapped transaction and a mistyped event are refused by each way of publishing", async () => {
    const { server, sink, url } = await setUp();
    const pool = poolOn(url);
    const event = { type: "tick", data: 1 };
    const { events } = createClient({ url: server.url });
    for (const send of [publish, server.inturn.publish, events.publish]) {
      await expect(send(event, { transaction: pool })).rejects.toThrow("It is a pool");
      await drizzle(pool).transaction(async (transaction) => {
        await expect(send(event, { transaction })).rejects.toThrow("fromDrizzle");
      });
      await byHand(await clientOn(url), async (transaction) => {
        for (const fault of [{ objet: {} }, { data: undefined }, { type: 7 }, { object: { type: "o", id: 1.5 } }])
          await expect(send({ ...event, ...fault }, { transaction })).rejects.toMatchObject({ status: 422 });
        await send(event, { transaction, idempotencyKey: "once" });
      });
    }
    await server.api.post("/v1/events", { type: "tick", data: 2 });
    expect((await sink.take(2)).map(({ body }) => body.data)).toEqual([1, 2]);
  });

  const installed = (folder: string) => {
    for (const name of ["pg", "drizzle-orm", "knex", "kysely", "postgres", "@prisma", "@types"])
      symlinkSync(resolve("node_modules", name), join(folder, "node_modules", name));
  };

  test("the types take each library's transaction, and none of their pools", () => {
    const source = readFileSync("test/postgres/orms.fixture.ts", "utf8");
    compileProject({ "main.mts": source }, { types: ["node"], skipLibCheck: true, noEmit: true }, installed);
  });

  test("the JavaScript recipes of docs/postgresql.md run", async () => {
    const { sink, url } = await setUp();
    const recipes = codeBlocks("docs/postgresql.md", "js");
    await query(url, "create table orders (id integer primary key, status text)");
    // What `prisma generate` would have written, and what a Prisma project has already.
    const cwd = userProject({
      "prisma.mjs": readFileSync("test/postgres/prisma.mjs"),
      "db.js": `export const prisma = (await import("./prisma.mjs")).createPrisma(process.env.DATABASE_URL);`,
      "package.json": '{"type":"module"}',
      ...Object.fromEntries(recipes.map((recipe, at) => [`${at}.js`, recipe])),
    });
    installed(cwd);
    for (const at of recipes.keys()) {
      const { ended } = startProgram(process.execPath, [`${at}.js`], { cwd, env: { DATABASE_URL: url } });
      expect(await ended).toMatchObject({ code: 0, stderr: "" });
    }
    const ids = await query(url, "select id from orders order by id");
    expect(ids).toHaveLength(3);
    expect((await sink.take(3)).map(({ body }) => body.data)).toEqual(ids);
  });

  test.runIf(programs.psycopg)("the Python recipe signs an org up and publishes to it", async () => {
    const { server, url } = await setUp();
    await query(url, "create table accounts (uid text, name text)");
    const [recipe] = codeBlocks("docs/postgresql.md", "python");
    const { ended } = startProgram(programs.psycopg, ["-c", recipe], { env: { DATABASE_URL: url } });
    expect(await ended).toMatchObject({ code: 0, stderr: "" });
    await expect
      .poll(async () => (await server.api.get("/v1/webhook-events", { org: "acme" })).data)
      .toMatchObject([{ type: "account.created", data: { name: "Acme" } }]);
  });
});
