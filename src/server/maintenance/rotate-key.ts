import { existsSync, readFileSync, renameSync } from "node:fs";
import { Cipher } from "../../store/core/cipher.js";
import { WrongEncryptionKey } from "../../store/core/encryption-key.js";
import { withDatabase } from "../../store/maintenance/exclusive.js";
import { resealAll } from "../../store/maintenance/reseal.js";
import type { StoreLocation } from "../../store/store.js";
import { ensureKeyFile, flush, newEncryptionKey, pathsIn, requireEncryptionKey } from "../data-folder.js";
import { readNamed } from "../refusal.js";
import { readEncryptionKey, type Settings } from "../settings.js";
import { timeSuffix, withInstallation } from "./installation.js";

/** The files of the two keys, where Inturn keeps them itself. */
export type KeyFiles = { current: string; retired: string } | undefined;

/** Also succeeds if an earlier run has committed already. */
async function reseal(location: StoreLocation, oldKey: string, newKey: string, beforeCommit = () => {}): Promise<void> {
  if (Buffer.from(oldKey, "base64").equals(Buffer.from(newKey, "base64")))
    throw new Error("INTURN_NEW_ENCRYPTION_KEY is the key in use. Make a new one with `openssl rand -base64 32`.");
  const [from, to] = [new Cipher(oldKey), new Cipher(newKey)];
  try {
    await withDatabase(location, from, (connection) => resealAll(connection, from, to).then(beforeCommit));
  } catch (error) {
    if (!(error instanceof WrongEncryptionKey)) throw error;
    await withDatabase(location, to, async () => {});
  }
}

/** Both keys are on disk before the commit, so whichever one the database has after a crash is there. */
async function rotateKeyFile(
  location: StoreLocation,
  settings: Settings,
  given: string | undefined,
): Promise<KeyFiles> {
  const { encryptionKey: current, nextEncryptionKey: next } = pathsIn(settings.dataDir);
  const pending = existsSync(next) ? readFileSync(next, "utf8").trim() : undefined;
  if (pending && given && pending !== given) {
    throw new Error(
      "An earlier rotation was interrupted. Finish it first, by running this without INTURN_NEW_ENCRYPTION_KEY.",
    );
  }
  const oldKey = requireEncryptionKey(settings);
  const newKey = pending ?? given ?? newEncryptionKey();
  await reseal(location, oldKey, newKey, () => ensureKeyFile(next, newKey));

  const retired = `${current}.retired-${timeSuffix()}`;
  ensureKeyFile(retired, oldKey);
  ensureKeyFile(next, newKey);
  renameSync(next, current);
  flush(settings.dataDir);
  return { current, retired };
}

export function rotateEncryptionKey(settings: Settings, newKeyText: string | undefined): Promise<KeyFiles> {
  const given = newKeyText ? readNamed("INTURN_NEW_ENCRYPTION_KEY", readEncryptionKey, newKeyText) : undefined;
  return withInstallation(settings, async (location) => {
    if (!settings.encryptionKey && !settings.databaseUrl) return rotateKeyFile(location, settings, given);
    // A key that was only printed would be lost with the terminal.
    if (!given) {
      throw new Error(
        "Set INTURN_NEW_ENCRYPTION_KEY to the new key, and save that key first. Make one with `openssl rand -base64 32`.",
      );
    }
    await reseal(location, requireEncryptionKey(settings), given);
    return undefined;
  });
}
