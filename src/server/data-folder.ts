import { randomBytes } from "node:crypto";
import {
  chmodSync,
  closeSync,
  existsSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { readNamed } from "./refusal.js";
import { readEncryptionKey, type Settings } from "./settings.js";

export function pathsIn(dataDir: string) {
  return {
    database: join(dataDir, "inturn.db"),
    encryptionKey: join(dataDir, "encryption.key"),
    /** There only while a rotation is under way. */
    nextEncryptionKey: join(dataDir, "encryption.key.next"),
    /** There once the data has moved to PostgreSQL. */
    moved: join(dataDir, "moved-to-postgresql"),
    operatorKey: join(dataDir, "operator.key"),
  };
}

export function prepareFolder(dataDir: string): void {
  try {
    mkdirSync(dataDir, { recursive: true, mode: 0o700 });
    // A folder that is shared on purpose, such as /tmp or a volume that belongs to another user, is left as it is.
    const { mode, uid } = statSync(dataDir);
    if (uid === process.getuid?.() && !(mode & 0o1000)) chmodSync(dataDir, 0o700);
  } catch (error) {
    throw new Error(`INTURN_DATA_DIR (${dataDir}) cannot be used: ${(error as Error).message}`);
  }
}

/** Waits until a file, or a folder's list of names, is on disk. */
export function flush(path: string): void {
  const handle = openSync(path, "r");
  fsyncSync(handle);
  closeSync(handle);
}

/** Writes a key file whole and durably, unless it is there already, and gives what it holds. */
export function ensureKeyFile(path: string, key: string): string {
  if (!existsSync(path)) {
    const draft = `${path}.${randomBytes(4).toString("hex")}`;
    try {
      writeFileSync(draft, `${key}\n`, { mode: 0o600, flush: true });
      linkSync(draft, path);
      flush(dirname(path));
    } catch (error) {
      // Another server, starting at the same moment, may have written it.
      if (!existsSync(path)) throw new Error(`INTURN_DATA_DIR cannot be written to: ${(error as Error).message}`);
    } finally {
      rmSync(draft, { force: true });
    }
  }
  return readFileSync(path, "utf8").trim();
}

/** The key of a database that exists already. */
export function requireEncryptionKey({ encryptionKey, databaseUrl, dataDir }: Settings): string {
  if (encryptionKey) return encryptionKey;
  if (databaseUrl) {
    throw new Error(
      "INTURN_ENCRYPTION_KEY is required on PostgreSQL, and must be the same on every server. Make one with `openssl rand -base64 32`.",
    );
  }
  const paths = pathsIn(dataDir);
  if (!existsSync(paths.encryptionKey)) {
    throw new Error(
      `The encryption key is missing: put ${paths.encryptionKey} back, or set INTURN_ENCRYPTION_KEY. The stored secrets cannot be read without it.`,
    );
  }
  const key = readFileSync(paths.encryptionKey, "utf8");
  return readNamed(`${paths.encryptionKey} (in place of INTURN_ENCRYPTION_KEY)`, readEncryptionKey, key);
}

export const newEncryptionKey = () => randomBytes(32).toString("base64");

/** The key to start with, which is generated for a new SQLite database. */
export function findEncryptionKey(settings: Settings): string {
  const paths = pathsIn(settings.dataDir);
  if (!settings.encryptionKey && !settings.databaseUrl) {
    if (existsSync(paths.nextEncryptionKey)) {
      throw new Error(
        "A rotation of the encryption key was interrupted. Run `inturn rotate-encryption-key` to finish it.",
      );
    }
    if (!existsSync(paths.database)) ensureKeyFile(paths.encryptionKey, newEncryptionKey());
  }
  return requireEncryptionKey(settings);
}

/** Gives the SQLite file, for commands that must not create one. */
export function requireDatabaseFile(dataDir: string): string {
  const { database } = pathsIn(dataDir);
  if (existsSync(database)) return database;
  throw new Error(
    `There is no database in ${dataDir}. Set INTURN_DATA_DIR or INTURN_DATABASE_URL as the server has them.`,
  );
}

/** Two copies of one installation would send the same sequence numbers for different events. */
export function refuseIfMoved(dataDir: string): void {
  const { moved } = pathsIn(dataDir);
  if (!existsSync(moved)) return;
  throw new Error(
    `The data in ${dataDir} has moved to PostgreSQL. Set INTURN_DATABASE_URL or, if \`inturn migrate\` was interrupted, run it again. To go back to this older copy, stop the servers on PostgreSQL and run \`inturn restore --in-place\`.`,
  );
}
