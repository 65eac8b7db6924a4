import { randomBytes } from "node:crypto";
import { existsSync, linkSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { Cipher } from "../../store/core/cipher.js";
import { withDatabase } from "../../store/maintenance/exclusive.js";
import { finishRestore } from "../../store/maintenance/restore.js";
import { writeLiveSnapshot, writeSnapshot } from "../../store/maintenance/snapshot.js";
import type { StoreLocation } from "../../store/store.js";
import { flush, pathsIn, prepareFolder, requireDatabaseFile, requireEncryptionKey } from "../data-folder.js";
import type { Settings } from "../settings.js";
import { timeSuffix, withFolderLocked, withInstallation } from "./installation.js";

export interface Restored {
  skippedSequences: number;
  /** Where the database that was in the folder is now. */
  replaced?: string | undefined;
}

/** `to` appears whole or not at all. `fill` is given an empty draft of it. */
async function writeWhole<Result>(to: string, fill: (draft: string) => Promise<Result>) {
  const draft = `${to}.${randomBytes(4).toString("hex")}.partial`;
  try {
    writeFileSync(draft, "", { mode: 0o600, flag: "wx" });
    const result = await fill(draft);
    flush(draft);
    renameSync(draft, to);
    flush(dirname(to));
    return result;
  } finally {
    rmSync(draft, { force: true });
  }
}

export async function backUp({ databaseUrl, dataDir }: Settings, file: string): Promise<void> {
  if (databaseUrl) {
    throw new Error("INTURN_DATABASE_URL is set, and this command copies SQLite. Use `pg_dump --schema inturn`.");
  }
  if (existsSync(file)) throw new Error(`${file} exists already. Name a new file.`);
  if (!existsSync(dirname(file))) throw new Error(`The folder ${dirname(file)} does not exist. Create it first.`);
  const database = requireDatabaseFile(dataDir);
  await writeWhole(file, (draft) => writeLiveSnapshot(database, draft));
}

function skipAheadIn(location: StoreLocation, settings: Settings): Promise<number> {
  return withDatabase(location, new Cipher(requireEncryptionKey(settings)), (connection) =>
    finishRestore(connection, Date.now()),
  );
}

/** The old database may hold events that the backup lacks. Its log goes with it, and must not meet the new file. */
function setAside(database: string): string | undefined {
  const kept = existsSync(database) ? `${database}.replaced-${timeSuffix()}` : undefined;
  if (kept) linkSync(database, kept);
  if (kept && existsSync(`${database}-wal`)) renameSync(`${database}-wal`, `${kept}-wal`);
  for (const suffix of ["-wal", "-shm"]) rmSync(database + suffix, { force: true });
  return kept;
}

export async function restore(settings: Settings, file: string): Promise<Restored> {
  const { databaseUrl, dataDir } = settings;
  if (databaseUrl) {
    throw new Error(
      "INTURN_DATABASE_URL is set. Restore with PostgreSQL's own tools, then run `inturn restore --in-place`.",
    );
  }
  if (!statSync(file, { throwIfNoEntry: false })?.isFile()) throw new Error(`There is no file ${file}.`);
  prepareFolder(dataDir);
  const { database, moved } = pathsIn(dataDir);
  return withFolderLocked(dataDir, async () => {
    const restored = await writeWhole(database, async (sqliteFile) => {
      await writeSnapshot(file, sqliteFile);
      return { skippedSequences: await skipAheadIn({ sqliteFile }, settings), replaced: setAside(database) };
    });
    rmSync(moved, { force: true });
    return restored;
  });
}

/** For a database that other tools have put back. */
export function restoreInPlace(settings: Settings): Promise<Restored> {
  return withInstallation(settings, async (location) => {
    const skippedSequences = await skipAheadIn(location, settings);
    if ("sqliteFile" in location) rmSync(pathsIn(settings.dataDir).moved, { force: true });
    return { skippedSequences };
  });
}
