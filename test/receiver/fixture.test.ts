import { copyFileSync, readFileSync, writeFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { query } from "../support/postgres.js";
import { FEED_KEY, fakeFeed } from "./fake-feed.js";
import { inRepository } from "./program.js";
import { deadLetters, deliver, envelope, newInbox, STORES, sql, testReceiver } from "./support.js";

const fixture = (name: string) => gunzipSync(readFileSync(inRepository(`test/fixtures/inbox-format-1.${name}.gz`)));

/**
 * Release 0.1.0 wrote these, and was killed while it handled `running`: never regenerate them. They hold `done`
 * (card c1, applied at 10:00:00.5), `dead` (c2), `retrying` (c3, whose first handler had succeeded) with `behind`,
 * `running` (c4), and `loose-1` to `loose-3` with no object, the first of which was running too.
 */
async function killedInbox(store: string) {
  const inbox = await newInbox(store);
  if (store === "PostgreSQL") await query(inbox, fixture("postgres").toString());
  else {
    writeFileSync(inbox, fixture("sqlite"));
    writeFileSync(`${inbox}-wal`, fixture("sqlite-wal"));
  }
  return inbox;
}

const SCHEMA = {
  SQLite: "select type, name, tbl_name, sql from sqlite_schema order by name",
  PostgreSQL: `
    select concat_ws(' ', table_name, ordinal_position, column_name, data_type, is_nullable, column_default, identity_generation)
      from information_schema.columns where table_schema = 'public'
    union all select indexdef from pg_indexes where schemaname = 'public'
    union all select conname || pg_get_constraintdef(oid) from pg_constraint where connamespace = 'public'::regnamespace
    order by 1`,
};

describe.each(STORES)("an inbox that release 0.1.0 left on %s", (store) => {
  test("has its waiting events handled, and still knows its ids, marks and dead letters", async () => {
    const receiver = testReceiver({ inbox: await killedInbox(store), concurrency: 1 });
    const [first, second] = [[], []];
    receiver.on("*", ({ id }) => first.push(id));
    receiver.onLatest("*", ({ id }, { attempt, rawData }) => second.push(`${id}#${attempt} ${rawData}`));
    await receiver.drain();
    expect(first).toEqual(["running", "loose-1", "loose-2", "loose-3", "behind"]);
    const attempts = ["running#1", "loose-1#1", "loose-2#1", "loose-3#1", "retrying#2", "behind#1"];
    expect(second).toEqual(attempts.map((attempt) => `${attempt} {"n":9007199254740993,"s":"😀"}`));

    await deliver(receiver, envelope({ id: "done" }), envelope({ id: "stale" }));
    await receiver.drain();
    expect([first.slice(5), second.slice(6)]).toEqual([["stale"], []]);
    expect(await deadLetters(receiver)).toMatchObject([{ id: "dead", attempts: 2, error: "no stock" }]);
  });

  test("gets the schema of a new one, also when several receivers start at once", async () => {
    const [migrated, fresh] = [await killedInbox(store), await newInbox(store)];
    await Promise.all([migrated, migrated, fresh, fresh].map((inbox) => deadLetters(testReceiver({ inbox }))));
    const tidy = async (inbox: string) => JSON.stringify(await sql(inbox, SCHEMA[store])).replaceAll(/(\\n| )+/g, " ");
    expect(await tidy(migrated)).toBe(await tidy(fresh));
    expect(await tidy(fresh)).toContain("inturn_inbox_unfinished");
  });
});

describe.runIf(STORES.includes("PostgreSQL"))("on PostgreSQL", () => {
  const start = (inbox: string) =>
    testReceiver({ inbox })
      .on("*", () => {})
      .start();

  /** The same database, as a role that owns nothing and may create nothing. */
  async function asRestrictedRole(inbox: string) {
    const url = new URL(inbox);
    url.username = `role_${url.pathname.slice(1)}`;
    await query(inbox, `create role ${url.username} login; revoke create on schema public from public`);
    const grant = () =>
      query(inbox, `grant select, insert, update, delete on all tables in schema public to ${url.username}`);
    return { url: url.href, grant };
  }

  test("a role without CREATE works on existing tables, and is told what it lacks otherwise", async () => {
    const inbox = await killedInbox("PostgreSQL");
    const { url, grant } = await asRestrictedRole(inbox);
    await grant();
    await expect(start(url)).rejects.toThrow(/must be upgraded.*Start a receiver once as a role/);
    await deadLetters(testReceiver({ inbox }));
    await expect(start(url)).rejects.toThrow("DELETE on inturn_inbox_unfinished. Grant");
    await grant();
    const seen = [];
    const receiver = testReceiver({ inbox: url }).on("*", ({ id }) => seen.push(id));
    expect(await deliver(receiver, envelope({ id: "new" }))).toBe(204);
    await expect.poll(() => seen).toContain("new");
  });

  test("a database that cannot hold every character is refused at the start", async () => {
    const other = await newInbox("PostgreSQL");
    await query(
      other,
      `create database ${new URL(other).pathname.slice(1)}_latin encoding 'LATIN1' template template0`,
    );
    await expect(start(`${other}_latin`)).rejects.toThrow(/encoding is LATIN1.*UTF8/);
  });
});

// The file stands for users' inboxes: never regenerate it. It holds `done` (card c1, applied at 10:00:00.5),
// `dead` (c2), `waiting` and `behind` (both c3), and a place in the feed since 2026-10-01.
test("an inbox of format 1 opens with its ids, marks, backlog, dead letters and place in the feed", async () => {
  const inbox = await newInbox();
  copyFileSync(inRepository("test/fixtures/inbox-format-1.db"), inbox);
  const feed = await fakeFeed();
  const seen = [];
  const receiver = testReceiver({ inbox, mode: "inline", feed: { url: feed.url, key: FEED_KEY } });
  receiver.onLatest("*", ({ id }, { rawData }) => seen.push(`${id} ${rawData}`));

  await receiver.drain();
  await deliver(receiver, envelope({ id: "done", created_at: "2027-01-01T00:00:00Z" }), envelope({ id: "stale" }));
  expect(seen).toEqual(['waiting {"n":3}', 'behind {"n":4}']);
  expect(await deadLetters(receiver)).toMatchObject([{ id: "dead", error: "no stock" }]);
  await receiver.reconcile();
  expect(feed.queries[0].get("created_since")).toBe("2026-10-01");
});

test("a file that is no database is refused clearly", async () => {
  const inbox = await newInbox();
  writeFileSync(inbox, "notes, not a database ".repeat(50));
  await expect(deadLetters(testReceiver({ inbox }))).rejects.toThrow(
    "The inbox cannot be opened: file is not a database",
  );
});
