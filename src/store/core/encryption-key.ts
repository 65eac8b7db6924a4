import type { Kysely } from "kysely";
import type { Cipher } from "./cipher.js";
import type { Tables } from "./tables.js";

export const KEY_CHECK_PLACE = "key check";

export class WrongEncryptionKey extends Error {}

/** Also called before sealing: a server that was frozen or cut off during a rotation must not go on with the old key. */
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
