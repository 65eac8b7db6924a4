import type { Kysely } from "kysely";
import { checkEncryptionKey } from "../core/encryption-key.js";
import type { Tables } from "../core/tables.js";
import { initial } from "./001-initial.js";
import { runs } from "./002-runs.js";
import type { Upgrade } from "./format.js";

/** Entry n turns format n into format n + 1. Format 0 is an empty database. */
const FORMATS = [initial, runs];
export const CURRENT_FORMAT = FORMATS.length;

export interface Migratable extends Omit<Upgrade, "db"> {
  db: Kysely<Tables>;
  isEmpty: boolean;
}

/** Brings a database to this release's format, and checks the encryption key. The caller holds the lock for it. */
export async function migrate({ db, isEmpty, ...upgrade }: Migratable): Promise<void> {
  const found = isEmpty ? 0 : (await db.selectFrom("meta").select("format").executeTakeFirstOrThrow()).format;
  if (found > CURRENT_FORMAT) {
    throw new Error(
      `The database has format ${found}, and this Inturn knows formats up to ${CURRENT_FORMAT}. Upgrade Inturn.`,
    );
  }
  // Before any format, since one may seal secrets anew.
  if (!isEmpty) await checkEncryptionKey(db, upgrade.cipher);
  for (const format of FORMATS.slice(found)) await format({ ...upgrade, db: db as Kysely<unknown> });
  if (found < CURRENT_FORMAT) await db.updateTable("meta").set({ format: CURRENT_FORMAT }).execute();
}
