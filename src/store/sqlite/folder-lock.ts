import { join } from "node:path";

/**
 * Keeps a second server out of a data folder. The system drops the lock when the process ends, however it ends.
 * Gives the function that releases it.
 */
export async function lockFolder(folder: string, remedy = "Stop it, or choose another folder."): Promise<() => void> {
  const { default: Sqlite } = await import("better-sqlite3");
  const lock = new Sqlite(join(folder, "server.lock"), { timeout: 1000 });
  try {
    lock.pragma("journal_mode = memory");
    lock.exec("begin exclusive");
  } catch (error) {
    lock.close();
    if ((error as { code?: string }).code !== "SQLITE_BUSY") throw error;
    throw new Error(`Another Inturn is using INTURN_DATA_DIR (${folder}). ${remedy}`);
  }
  return () => lock.close();
}
