// SQLite cannot reuse its write-ahead log while a snapshot is read, so one snapshot for a whole backup lets the log grow
// by gigabytes. This copies the file's pages under many short snapshots, and learns from the log which have changed since.
// https://www.sqlite.org/fileformat2.html#walformat

import { closeSync, ftruncateSync, openSync, readSync, writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import type Sqlite from "better-sqlite3";
import { CHECKPOINT_FRAMES, SqliteDatabase } from "../sqlite/database.js";

const LOG_HEADER_BYTES = 32;
const FRAME_HEADER_BYTES = 24;
/** Copied between two looks at the log's length. */
const PAGES_AT_ONCE = 256;
const LOCK_PATIENCE_MS = 60_000;
/** The server's own reads end well within this. Its writes wait meanwhile. */
const READER_PATIENCE_MS = 1000;

/** SQLite's own waiting sleeps up to 100 ms at a time, and would miss the gaps between a busy server's commits. */
async function succeedsWithin(ms: number, attempt: () => boolean): Promise<boolean> {
  for (const giveUpAt = performance.now() + ms; !attempt(); await sleep(1)) {
    if (performance.now() > giveUpAt) return false;
  }
  return true;
}

/** Gives the log's length in frames, and how many of those are not yet in the file. */
function checkpoint(database: Sqlite.Database) {
  const [row] = database.pragma("wal_checkpoint(passive)") as [{ busy: number; log: number; checkpointed: number }];
  return { isBusy: row.busy !== 0, frames: row.log, waiting: row.log - row.checkpointed };
}

/** A database whose file is kept whole and still, from one `renew` to the next. Writes meanwhile go to its log. */
class StillFile {
  readonly pageBytes: number;
  pages = 0;
  readonly #reader: Sqlite.Database;
  readonly #writer: Sqlite.Database;
  readonly #file: number;
  readonly #log: number;

  constructor(path: string) {
    this.#reader = new SqliteDatabase(path, { readonly: false }).native;
    this.#writer = new SqliteDatabase(path, { readonly: false }).native;
    this.#writer.pragma("busy_timeout = 0");
    this.pageBytes = this.#reader.pragma("page_size", { simple: true }) as number;
    this.#file = openSync(path, "r");
    this.#log = openSync(`${path}-wal`, "r");
  }

  get waitingFrames(): number {
    return checkpoint(this.#writer).waiting;
  }

  /** Brings the file up to date and gives the pages that have changed, or nothing if another reader prevents that. */
  async renew(): Promise<number[] | undefined> {
    // With no writer, the log cannot start over before it has been read.
    if (!(await succeedsWithin(LOCK_PATIENCE_MS, () => this.#lock())))
      throw new Error("Another program has kept the database locked for a minute.");
    try {
      if (this.#reader.inTransaction) this.#reader.exec("commit");
      let frames = 0;
      const isWhole = await succeedsWithin(READER_PATIENCE_MS, () => {
        const state = checkpoint(this.#reader);
        frames = state.frames;
        return !state.isBusy && state.waiting === 0;
      });
      if (!isWhole) return undefined;
      // A read that begins now needs only the file. It keeps checkpoints off that, and lets the log start over once.
      this.pages = this.#reader.exec("begin").pragma("page_count", { simple: true }) as number;
      return Array.from({ length: frames }, (_, frame) => this.#pageOf(frame));
    } finally {
      this.#writer.exec("rollback");
    }
  }

  /** Pages count from 1. */
  copy(to: number, first: number, count: number): void {
    const bytes = Buffer.allocUnsafe(count * this.pageBytes);
    const at = (first - 1) * this.pageBytes;
    const length = readSync(this.#file, bytes, 0, bytes.length, at);
    for (let done = 0; done < length; ) done += writeSync(to, bytes, done, length - done, at + done);
  }

  /** Closing any descriptor of a file drops all the process's locks on it, so the connections go first. */
  close(): void {
    this.#reader.close();
    this.#writer.close();
    closeSync(this.#file);
    closeSync(this.#log);
  }

  #lock(): boolean {
    try {
      return this.#writer.exec("begin immediate").inTransaction;
    } catch (error) {
      if (!(error as { code?: string }).code?.startsWith("SQLITE_BUSY")) throw error;
      return false;
    }
  }

  #pageOf(frame: number): number {
    const number = Buffer.alloc(4);
    readSync(this.#log, number, 0, 4, LOG_HEADER_BYTES + frame * (FRAME_HEADER_BYTES + this.pageBytes));
    return number.readUInt32BE();
  }
}

async function copyUntilCurrent(source: StillFile, to: number, framesPerRound: number): Promise<boolean> {
  /** Pages from `next` on have never been copied. Of those before it, the `stale` ones have changed since they were. */
  let next = 1;
  const stale = new Set<number>();
  const pagesLeft = () => Math.max(0, source.pages + 1 - next) + stale.size;
  let [mostFrames, fewestLeft] = [framesPerRound, Number.POSITIVE_INFINITY];
  do {
    const changed = await source.renew();
    if (!changed) return false;
    for (const page of changed) if (page < next) stale.add(page);
    // Where pages change faster than they can be copied, only longer rounds lead to an end.
    mostFrames = pagesLeft() < fewestLeft ? framesPerRound : mostFrames * 2;
    fewestLeft = Math.min(fewestLeft, pagesLeft());

    const stalePages = stale.values();
    while (pagesLeft() > 0 && source.waitingFrames < mostFrames) {
      if (next <= source.pages) {
        const count = Math.min(PAGES_AT_ONCE, source.pages + 1 - next);
        source.copy(to, next, count);
        next += count;
      } else {
        for (let count = Math.min(PAGES_AT_ONCE, stale.size); count > 0; count--) {
          const page = stalePages.next().value as number;
          source.copy(to, page, 1);
          stale.delete(page);
        }
      }
    }
  } while (pagesLeft() > 0);
  ftruncateSync(to, source.pages * source.pageBytes);
  return true;
}

/**
 * Writes a new file that equals the database at one moment. It gives up, with false, if another program holds a
 * snapshot: the log then grows whatever is done here.
 */
export async function copyPages(from: string, to: string, framesPerRound = CHECKPOINT_FRAMES): Promise<boolean> {
  const source = new StillFile(from);
  const copy = openSync(to, "wx", 0o600);
  try {
    return await copyUntilCurrent(source, copy, framesPerRound);
  } finally {
    closeSync(copy);
    source.close();
  }
}
