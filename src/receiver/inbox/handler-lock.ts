import Database from "better-sqlite3";

/**
 * Lets one process at a time run handlers on a SQLite inbox. It is the write lock of an empty database,
 * which the system frees the moment its holder dies, so a restart waits for no lease.
 */
export class HandlerLock {
  private readonly db: Database.Database;

  constructor(path: string) {
    this.db = new Database(path, { timeout: 0 });
  }

  tryAcquire(): boolean {
    if (this.db.inTransaction) return true;
    try {
      this.db.exec("pragma journal_mode = memory; begin immediate");
      return true;
    } catch (error) {
      if (error instanceof Database.SqliteError && error.code === "SQLITE_BUSY") return false;
      throw error;
    }
  }

  release(): void {
    if (this.db.inTransaction) this.db.exec("rollback");
  }

  close(): void {
    this.db.close();
  }
}
