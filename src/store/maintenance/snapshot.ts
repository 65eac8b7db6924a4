import Sqlite from "better-sqlite3";
import { MARK_AS_BACKUP } from "../sqlite/backup-mark.js";

/** Copies a database as it is at one moment into an empty file, without its free pages. Writers go on meanwhile. */
export function writeSnapshot(from: string, to: string): void {
  const source = new Sqlite(from, { readonly: true, fileMustExist: true, timeout: 10_000 });
  try {
    source.prepare("select key_check from meta").get();
    source.prepare("vacuum into ?").run(to);
    new Sqlite(to).exec(MARK_AS_BACKUP).close();
  } catch (error) {
    const { code = "", message } = error as Error & { code?: string };
    if (!/^SQLITE_(ERROR|NOTADB|CORRUPT)/.test(code)) throw error;
    throw new Error(`${from} is damaged, or is not a database of Inturn's: ${message}.`);
  } finally {
    source.close();
  }
}
