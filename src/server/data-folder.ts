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
import { readEncryptionKey, readNamed, type Settings } from "./settings.js";

export function pathsIn(dataDir: string) {
  return {
    database: join(dataDir, "inturn.db"),
    encryptionKey: join(dataDir, "encryption.key"),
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

/** Writes a key file whole and durably, unless it is there already, and gives what it holds. */
export function ensureKeyFile(path: string, key: string): string {
  if (!existsSync(path)) {
    const draft = `${path}.${randomBytes(4).toString("hex")}`;
    try {
      writeFileSync(draft, `${key}\n`, { mode: 0o600, flush: true });
      linkSync(draft, path);
      const folder = openSync(dirname(path), "r");
      fsyncSync(folder);
      closeSync(folder);
    } catch (error) {
      // Another server, starting at the same moment, may have written it.
      if (!existsSync(path)) throw new Error(`INTURN_DATA_DIR cannot be written to: ${(error as Error).message}`);
    } finally {
      rmSync(draft, { force: true });
    }
  }
  return readFileSync(path, "utf8").trim();
}

export function findEncryptionKey({ encryptionKey, databaseUrl, dataDir }: Settings): string {
  if (encryptionKey) return encryptionKey;
  if (databaseUrl) {
    throw new Error(
      "INTURN_ENCRYPTION_KEY is required on PostgreSQL, and must be the same on every server. Make one with `openssl rand -base64 32`.",
    );
  }
  const paths = pathsIn(dataDir);
  if (existsSync(paths.database) && !existsSync(paths.encryptionKey)) {
    throw new Error(
      `The encryption key is missing: put ${paths.encryptionKey} back, or set INTURN_ENCRYPTION_KEY. The stored secrets cannot be read without it.`,
    );
  }
  const key = ensureKeyFile(paths.encryptionKey, randomBytes(32).toString("base64"));
  return readNamed(`${paths.encryptionKey} (in place of INTURN_ENCRYPTION_KEY)`, readEncryptionKey, key);
}
