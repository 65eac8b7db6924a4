import { closeSync, existsSync, openSync } from "node:fs";
import type { Supervisor } from "../store/backend.js";
import { Store } from "../store/store.js";
import { pathsIn } from "./data-folder.js";
import type { Settings } from "./settings.js";

export function openStore(
  settings: Settings,
  encryptionKey: string,
  now?: () => number,
  supervisor?: Supervisor,
): Promise<Store> {
  const config = {
    encryptionKey,
    apiVersion: settings.apiVersion,
    retrySchedule: settings.retrySchedule,
    retentionMs: settings.retention,
    maxBacklogAgeMs: settings.maxBacklogAge,
    noticeOrg: settings.noticeOrg,
    mailEnabled: settings.smtpUrl !== undefined,
  };
  if (settings.databaseUrl) return Store.open({ postgresUrl: settings.databaseUrl, supervisor }, config, now);
  const sqliteFile = pathsIn(settings.dataDir).database;
  // SQLite would make the file readable by all. Its log files take this one's mode.
  if (!existsSync(sqliteFile)) closeSync(openSync(sqliteFile, "a", 0o600));
  return Store.open({ sqliteFile }, config, now);
}
