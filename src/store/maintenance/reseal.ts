import { sql } from "kysely";
import { bulkUpdate } from "../core/bulk.js";
import type { Cipher } from "../core/cipher.js";
import { KEY_CHECK_PLACE } from "../core/encryption-key.js";
import { answerPlace } from "../core/idempotency.js";
import type { Connection } from "../core/transaction.js";
import { isPublishScope } from "../events/admission.js";

const PAGE_ROWS = 1000;

const saveSecrets = bulkUpdate("webhooks", ["id"], ["secrets"]);
const saveAnswers = bulkUpdate("idempotency", ["scope", "key"], ["answer"]);

type Reseal = (sealed: string, place: string) => string;

async function resealWebhooks({ db, write }: Connection, reseal: Reseal): Promise<void> {
  const ordered = db.selectFrom("webhooks").select(["id", "public_id", "secrets"]).orderBy("id").limit(PAGE_ROWS);
  for (let after: number | undefined = 0; after !== undefined; ) {
    const rows: Awaited<ReturnType<typeof ordered.execute>> = await ordered.where("id", ">", after).execute();
    await write([saveSecrets(rows.map((row) => ({ id: row.id, secrets: reseal(row.secrets, row.public_id) })))]);
    after = rows.at(-1)?.id;
  }
}

async function resealAnswers({ db, write }: Connection, reseal: Reseal): Promise<void> {
  const ordered = db
    .selectFrom("idempotency")
    .select(["scope", "key", "answer"])
    .orderBy("scope")
    .orderBy("key")
    .limit(PAGE_ROWS);
  for (let rows = await ordered.execute(); rows.length > 0; ) {
    const sealed = rows.filter((row) => !isPublishScope(row.scope));
    await write([
      saveAnswers(sealed.map((row) => ({ ...row, answer: row.answer && reseal(row.answer, answerPlace(row)) }))),
    ]);
    const last = rows.at(-1);
    rows = await ordered.where(sql<boolean>`(scope, key) > (${last?.scope}, ${last?.key})`).execute();
  }
}

/** Seals all that is sealed with another key. */
export async function resealAll(connection: Connection, from: Cipher, to: Cipher): Promise<void> {
  const reseal: Reseal = (sealed, place) => to.seal(from.open(sealed, place), place);
  await resealWebhooks(connection, reseal);
  await resealAnswers(connection, reseal);
  await connection.db
    .updateTable("meta")
    .set({ key_check: to.seal(true, KEY_CHECK_PLACE) })
    .execute();
}
