import { Problem } from "../../protocol/problem.js";
import { checkEncryptionKey } from "./encryption-key.js";
import type { Transaction } from "./transaction.js";

export const KEY_LIFE_MS = 24 * 3_600_000;
/** Frees the key of a call that died between its claim and its answer. */
const CLAIM_LIFE_MS = 5 * 60_000;

export interface IdempotentCall {
  scope: string;
  key: string;
  orgId: number | null;
  fingerprint: string;
}

export function keyReused(field = "Idempotency-Key"): Problem {
  return new Problem(
    "idempotency_key_reused",
    `This \`${field}\` was used with another body. Use a new key for a new request.`,
    field,
  );
}

/** The scope of idempotency keys whose answers quote a delivery's responses. An erasure forgets those. */
export function quotingScope(orgId: number, rest: string): string {
  return `quoting ${orgId} ${rest}`;
}

export function answerPlace({ scope, key }: { scope: string; key: string }): string {
  return `idempotency ${scope} ${key}`;
}

function rowOf(call: IdempotentCall) {
  return { scope: call.scope, key: call.key };
}

/** Takes the key, or gives the answer that it already has. A parallel repeat waits here for the first to commit. */
export async function claimKey(tx: Transaction, call: IdempotentCall): Promise<{ answer: unknown } | undefined> {
  const claim = { org_id: call.orgId, fingerprint: call.fingerprint, answer: null, expires_at: tx.now + CLAIM_LIFE_MS };
  const taken = await tx.db
    .insertInto("idempotency")
    .values({ ...rowOf(call), ...claim })
    .onConflict((conflict) =>
      conflict.columns(["scope", "key"]).doUpdateSet(claim).where("idempotency.expires_at", "<=", tx.now),
    )
    .returning("key")
    .executeTakeFirst();
  if (taken) return undefined;

  const first = await tx.db
    .selectFrom("idempotency")
    .selectAll()
    .where((eb) => eb.and(rowOf(call)))
    .executeTakeFirstOrThrow();
  if (first.fingerprint !== call.fingerprint) throw keyReused();
  if (first.answer === null) {
    throw new Problem(
      "idempotency_key_in_use",
      "A request with this Idempotency-Key is still under way. Try again shortly.",
    );
  }
  return tx.cipher.open(first.answer, answerPlace(call));
}

/** The answer may hold a secret, so it is sealed. */
export async function saveAnswer(
  tx: Transaction,
  { call, answer }: { call: IdempotentCall; answer: unknown },
): Promise<void> {
  await checkEncryptionKey(tx.db, tx.cipher);
  await tx.db
    .updateTable("idempotency")
    .set({ answer: tx.cipher.seal({ answer }, answerPlace(call)), expires_at: tx.now + KEY_LIFE_MS })
    .where((eb) => eb.and(rowOf(call)))
    .execute();
}

export async function releaseKey(tx: Transaction, call: IdempotentCall): Promise<void> {
  await tx.db
    .deleteFrom("idempotency")
    .where((eb) => eb.and(rowOf(call)))
    .where("answer", "is", null)
    .execute();
}
