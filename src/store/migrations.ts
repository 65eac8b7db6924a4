import { randomBytes } from "node:crypto";
import type { Kysely } from "kysely";
import type { Cipher } from "./cipher.js";
import type { Tables } from "./tables.js";

export const KEY_CHECK_PLACE = "key check";

export function newGeneration(): string {
  return randomBytes(6).toString("base64url");
}

export interface Migratable {
  db: Kysely<Tables>;
  /** Entry n turns format n into format n + 1. Format 0 is an empty database. */
  scripts: string[];
  runScript(script: string): unknown;
  isEmpty: boolean;
}

/** Brings a database to this release's format, and checks the encryption key. The caller holds the lock for it. */
export async function migrate(
  { db, scripts, runScript, isEmpty }: Migratable,
  cipher: Cipher,
  now: number,
): Promise<void> {
  const found = isEmpty ? 0 : (await db.selectFrom("meta").select("format").executeTakeFirstOrThrow()).format;
  if (found > scripts.length) {
    throw new Error(
      `The database has format ${found}, and this Inturn knows formats up to ${scripts.length}. Upgrade Inturn.`,
    );
  }
  for (const script of scripts.slice(found)) await runScript(script);
  if (isEmpty) {
    const counters = {
      feed_floor: 0,
      swept_through: 0,
      next_delivery_id: 1,
      catalog_version: 0,
      first_key_made: 0,
    } as const;
    await db
      .insertInto("meta")
      .values({ format: 0, key_check: cipher.seal(true, KEY_CHECK_PLACE), generation: newGeneration(), ...counters })
      .execute();
    await db
      .insertInto("orgs")
      .values({ uid: "default", name: "Default", admin_emails: "[]", allow_private: 1, created_at: now })
      .execute();
  }
  if (found < scripts.length) await db.updateTable("meta").set({ format: scripts.length }).execute();
  await checkEncryptionKey(db, cipher);
}

export class WrongEncryptionKey extends Error {}

/** Also for later use: a server that was frozen or cut off during a rotation must not go on with the old key. */
export async function checkEncryptionKey(db: Kysely<Tables>, cipher: Cipher): Promise<void> {
  const { key_check } = await db.selectFrom("meta").select("key_check").executeTakeFirstOrThrow();
  try {
    cipher.open(key_check, KEY_CHECK_PLACE);
  } catch {
    throw new WrongEncryptionKey(
      "INTURN_ENCRYPTION_KEY (or encryption.key) is not the key that this database's secrets were encrypted with. Give that key.",
    );
  }
}
