import type Sqlite from "better-sqlite3";

// A backup that was simply copied into place would give out sequence numbers again, so it is marked until it is restored.

export const MARK_AS_BACKUP = "pragma user_version = 1";
export const MARK_AS_RESTORED = "pragma user_version = 0";

export function refuseBackup(database: Sqlite.Database): void {
  if (database.pragma("user_version", { simple: true }) === 0) return;
  throw new Error(`${database.name} is a backup that has not been restored. Run \`inturn restore --in-place\` first.`);
}
