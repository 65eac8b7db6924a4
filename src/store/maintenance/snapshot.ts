import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import Sqlite from "better-sqlite3";
import { MARK_AS_BACKUP } from "../sqlite/backup-mark.js";
import { copyPages } from "./page-copy.js";

/** This leaves out the free pages, which may still hold expired events. */
function compact(from: string, to: string): void {
  const source = new Sqlite(from, { readonly: true, fileMustExist: true, timeout: 10_000 });
  try {
    source.prepare("select key_check from meta").get();
    source.prepare("vacuum into ?").run(to);
    new Sqlite(to).exec(MARK_AS_BACKUP).close();
  } finally {
    source.close();
  }
}

async function namingDamage(file: string, read: () => unknown): Promise<void> {
  try {
    await read();
  } catch (error) {
    const { code = "", message } = error as Error & { code?: string };
    if (!/^SQLITE_(ERROR|NOTADB|CORRUPT)/.test(code)) throw error;
    throw new Error(`${file} is damaged, or is not a database of Inturn's: ${message}.`);
  }
}

/** Copies a database that nothing writes to into an empty file, and marks that as a backup. */
export function writeSnapshot(from: string, to: string): Promise<void> {
  return namingDamage(from, () => compact(from, to));
}

/** As `writeSnapshot`, while a server goes on writing. For a while it takes the room of a second copy beside `to`. */
export async function writeLiveSnapshot(from: string, to: string): Promise<void> {
  const folder = mkdtempSync(`${to}-`);
  const pages = join(folder, "pages");
  try {
    await namingDamage(from, async () => compact((await copyPages(from, pages)) ? pages : from, to));
  } finally {
    rmSync(folder, { recursive: true });
  }
}
