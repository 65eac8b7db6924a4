import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import Sqlite from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { copyPages } from "#dist/store/maintenance/page-copy";
import { writeLiveSnapshot } from "#dist/store/maintenance/snapshot";
import { temporaryFolder } from "../receiver/support.js";

const ACCOUNTS = 20_000;

/** Each commit moves 1 between two far-apart pages and adds a row, so a copy that mixes two moments does not add up. */
const TRANSFERS = `
  const { parentPort, workerData: { file, shared } } = require("node:worker_threads");
  const db = new (require("better-sqlite3"))(file, { timeout: 60000 });
  db.pragma("synchronous = off");
  const add = db.prepare("update accounts set balance = balance + ? where id = ?");
  const note = db.prepare("insert into transfers values (zeroblob(500))");
  const transfer = db.transaction((n) => {
    add.run(-1, 1 + ((n * 7919) % ${ACCOUNTS / 2}));
    add.run(1, ${ACCOUNTS} - ((n * 104729) % ${ACCOUNTS / 2}));
    note.run();
  });
  for (let n = 1; Atomics.wait(shared, 0, 0, 0.05) === "timed-out"; n++) {
    transfer.immediate(n);
    Atomics.store(shared, 1, n);
    if (n === 100) parentPort.postMessage("under way");
  }
  db.close();`;

function createBank() {
  const folder = temporaryFolder();
  const file = join(folder, "bank.db");
  const db = new Sqlite(file).exec(`
    pragma journal_mode = wal;
    create table meta (key_check);
    create table transfers (filler);
    create table accounts (id integer primary key, balance, filler);
    with recursive ids (id) as (select 1 union all select id + 1 from ids where id < ${ACCOUNTS})
    insert into accounts select id, 0, zeroblob(3000) from ids`);
  onTestFinished(() => void db.close());
  return { folder, file, db };
}

function audit(file: string) {
  const db = new Sqlite(file);
  const one = (query: string) => db.prepare(query).pluck().get() as number;
  const found = {
    integrity: one("pragma integrity_check"),
    transfers: one("select count(*) from transfers"),
    received: one("select total(balance) from accounts where balance > 0"),
    sent: one("select total(-balance) from accounts where balance < 0"),
  };
  db.close();
  return found;
}

test("pages copied over many rounds, beside a busy writer, show one moment after the copy began", async () => {
  const { folder, file } = createBank();
  const shared = new Int32Array(new SharedArrayBuffer(8));
  const writer = new Worker(TRANSFERS, { eval: true, workerData: { file, shared } });
  const ended = once(writer, "exit");
  onTestFinished(async () => {
    Atomics.store(shared, 0, 1);
    await ended;
  });
  await once(writer, "message");

  for (const framesPerRound of [1, 20, 200]) {
    const [copy, before] = [join(folder, `copy-${framesPerRound}`), Atomics.load(shared, 1)];
    expect(await copyPages(file, copy, framesPerRound)).toBe(true);
    const { transfers, ...rest } = audit(copy);
    expect(rest).toEqual({ integrity: "ok", received: transfers, sent: transfers });
    expect(transfers).toBeGreaterThanOrEqual(before);
  }
});

test("a backup is whole and current while another program holds an older snapshot, and leaves no other file", async () => {
  const { file, db } = createBank();
  const reader = new Sqlite(file, { readonly: true }).exec("begin; select * from meta");
  onTestFinished(() => void reader.close());
  db.exec("insert into transfers values (0); update accounts set balance = 3 - 2 * id where id <= 2");

  const folder = temporaryFolder();
  writeFileSync(join(folder, "backup"), "");
  await writeLiveSnapshot(file, join(folder, "backup"));
  expect(readdirSync(folder)).toEqual(["backup"]);
  expect(audit(join(folder, "backup"))).toEqual({ integrity: "ok", transfers: 1, received: 1, sent: 1 });
});
