import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Database from "better-sqlite3";
import { onTestFinished } from "vitest";
import { createReceiver } from "#dist/receiver/index";
import { sign } from "#dist/receiver/verify/node";
import { createDatabase, hasPostgres, query } from "../support/postgres.js";

export const SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
export const OTHER_SECRET = "whsec_C2FVsBQIhrscChlQIMV+b5sSYspob7oD";
export const STORES = hasPostgres ? ["SQLite", "PostgreSQL"] : ["SQLite"];

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "inturn-receiver-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const newInbox = async (store = "SQLite") =>
  store === "SQLite" ? join(temporaryFolder(), "inbox.db") : createDatabase();

/** Runs a statement on an inbox's database, as the application would. */
export async function sql(inbox: string, text: string) {
  if (inbox.startsWith("postgres")) return query(inbox, text);
  const db = new Database(inbox);
  try {
    const statement = db.prepare(text);
    return statement.reader ? statement.all() : statement.run();
  } finally {
    db.close();
  }
}

/** Runs a statement inside a handler's transaction, on either database. */
export const write = (text: string) => (db) => (db.query ? db.query(text) : db.exec(text));

/** A receiver that keeps its log lines in `logs`, and closes with the test. */
export function testReceiver(options) {
  const logs: string[] = [];
  const logger = { warn: (line) => logs.push(line), error: (line) => logs.push(line) };
  const receiver = createReceiver({ secrets: SECRET, logger, ...options });
  onTestFinished(() => receiver.close());
  return Object.assign(receiver, { logs });
}

export function envelope(fields = {}) {
  return {
    id: `evt_${randomUUID().replaceAll("-", "")}`,
    type: "card.updated",
    created_at: "2026-10-05T10:00:00.000001Z",
    org_id: 1,
    api_version: "1",
    sequence: 1,
    object: { type: "card", id: "c1" },
    payload: "full",
    data: {},
    test: false,
    ...fields,
  };
}

/** The parts of a signed POST. Takes an event, or a body and its id. */
export async function signed(event, id = event.id, secret = SECRET) {
  const body = typeof event === "string" || event instanceof Uint8Array ? event : JSON.stringify(event);
  return {
    method: "POST",
    body,
    headers: { "content-type": "application/json", ...(await sign(body, secret, { id })) },
  };
}

/** The parts of a signed POST of several events, each given as an object or as its text. */
export function signedBatch(events, secret = SECRET) {
  const items = events.map((event) => (typeof event === "string" ? event : JSON.stringify(event)));
  return signed(`[${items}]`, `batch:${randomUUID()}`, secret);
}

/** Hands events to a receiver one after another, and gives the status of the last answer. */
export async function deliver(receiver, ...events) {
  let status = 0;
  for (const event of events) {
    const { body, headers } = await signed(event);
    ({ status } = await receiver.receive(body, headers));
  }
  return status;
}

export async function listen(listener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/** A promise that the test resolves. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { opened, open };
}

export async function deadLetters(receiver) {
  const letters = [];
  for await (const letter of receiver.deadLetters()) letters.push(letter);
  return letters;
}
