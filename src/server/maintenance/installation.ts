import { lockFolder } from "../../store/sqlite/folder-lock.js";
import type { StoreLocation } from "../../store/store.js";
import { requireDatabaseFile } from "../data-folder.js";
import type { Settings } from "../settings.js";

export async function withFolderLocked<Result>(dataDir: string, work: () => Promise<Result>): Promise<Result> {
  const unlock = await lockFolder(dataDir, "Stop it first.");
  return work().finally(unlock);
}

/** Finds the database that the settings name. On PostgreSQL it is the transaction that keeps servers out. */
export async function withInstallation<Result>(
  { databaseUrl, dataDir }: Settings,
  work: (location: StoreLocation) => Promise<Result>,
): Promise<Result> {
  if (databaseUrl) return work({ postgresUrl: databaseUrl });
  const sqliteFile = requireDatabaseFile(dataDir);
  return withFolderLocked(dataDir, () => work({ sqliteFile }));
}

/** For the names of files that are set aside: `20261020T080000.000Z`. */
export const timeSuffix = () => new Date().toISOString().replace(/[-:]/g, "");
