import { ROLES, type Role } from "../../protocol/access.js";
import type { Page } from "../../protocol/api/common.js";
import type { Key } from "../../protocol/api/keys.js";
import { LIMITS } from "../../protocol/limits.js";
import { notFound, Problem } from "../../protocol/problem.js";
import { formatMillis } from "../../protocol/time.js";
import { audit } from "../core/audit.js";
import { lockOrg } from "../core/org-lock.js";
import { type PageQuery, pageById } from "../core/paging.js";
import { newPublicId } from "../core/public-id.js";
import type { Row } from "../core/tables.js";
import { isIn, type Transaction } from "../core/transaction.js";
import { showOrg } from "./orgs.js";
import { type Caller, type Grant, hashToken, SETTING_ORIGIN } from "./tokens.js";

const optionalTime = (millis: number | null) => (millis === null ? null : formatMillis(millis));

function showKey(row: Row<"keys">, org: string | null): Key {
  return {
    id: row.public_id,
    name: row.name,
    role: row.role,
    scopes: JSON.parse(row.scopes),
    org,
    created_at: formatMillis(row.created_at),
    created_by: row.maker_name === null ? null : { key_id: row.maker_key_id, name: row.maker_name },
    last_used_at: optionalTime(row.last_used_at),
    expires_at: optionalTime(row.expires_at),
  };
}

async function requireRoomForKey(tx: Transaction, orgId: number): Promise<void> {
  const last = selectKeys(tx, orgId).offset(LIMITS.keysPerOrg - 1);
  if (await last.limit(1).executeTakeFirst())
    throw new Problem("limit_reached", `An org may have at most ${LIMITS.keysPerOrg} API keys. Revoke one first.`);
}

export async function createKey(tx: Transaction, grant: Grant): Promise<Key & { key: string }> {
  const org = grant.orgId === null ? null : await lockOrg(tx, grant.orgId);
  const { kind, origin, name, role, expiresAt } = grant;
  if (org && kind === "key" && tx.actor?.isOfOrg) await requireRoomForKey(tx, org.id);
  const row = await tx.db
    .insertInto("keys")
    .values({
      public_id: newPublicId("key"),
      hash: hashToken(grant.token),
      kind,
      origin,
      name,
      role,
      scopes: JSON.stringify([...new Set(grant.scopes)]),
      org_id: grant.orgId,
      created_at: tx.now,
      expires_at: expiresAt,
      allow_keys: grant.allowKeys ? 1 : 0,
      maker_key_id: tx.actor?.keyId,
      maker_name: tx.actor?.name,
    })
    .returningAll()
    .executeTakeFirstOrThrow();
  if (kind !== "session") await audit(tx, org, kind === "key" ? "key.created" : "console_link.created", row);
  return { ...showKey(row, org?.uid ?? null), key: grant.token };
}

export async function isFirstKeyMade(tx: Transaction): Promise<boolean> {
  return (await tx.db.selectFrom("meta").select("first_key_made").executeTakeFirstOrThrow()).first_key_made === 1;
}

/** Stores the generated operator key, unless another server has stored its own. */
export async function createFirstKey(tx: Transaction, grant: Grant): Promise<boolean> {
  const first = await tx.db
    .updateTable("meta")
    .set({ first_key_made: 1 })
    .where("first_key_made", "=", 0)
    .returning("format")
    .executeTakeFirst();
  if (first) await createKey(tx, grant);
  return first !== undefined;
}

export async function findCaller(tx: Transaction, tokenHash: string): Promise<Caller | undefined> {
  const row = await tx.db.selectFrom("keys").selectAll().where("hash", "=", tokenHash).executeTakeFirst();
  if (!row) return undefined;
  const { public_id: id, kind, origin, name, role, org_id: orgId } = row;
  let keyExpiresAt = kind === "key" ? row.expires_at : null;
  if (origin !== null && !origin.startsWith(SETTING_ORIGIN)) {
    const key = await tx.db.selectFrom("keys").select("expires_at").where("public_id", "=", origin).executeTakeFirst();
    if (!key) return undefined;
    keyExpiresAt = key.expires_at;
  }
  const org =
    orgId === null
      ? null
      : showOrg(await tx.db.selectFrom("orgs").selectAll().where("id", "=", orgId).executeTakeFirstOrThrow());
  return {
    id,
    kind,
    origin: kind === "key" ? id : origin,
    name,
    role,
    scopes: JSON.parse(row.scopes),
    org,
    expiresAt: row.expires_at,
    keyExpiresAt,
    allowKeys: row.allow_keys === 1,
    lastUsedAt: row.last_used_at,
  };
}

export async function noteKeyUse(tx: Transaction, ids: string[]): Promise<void> {
  await tx.db
    .updateTable("keys")
    .set({ last_used_at: tx.now })
    .where(isIn(tx, "public_id", ids))
    .execute();
}

/** In an org that is full, a key's new session ends its oldest. A refusal would let one key lock out the others. */
async function makeRoomForSession(tx: Transaction, orgId: number, origin: string, newest: string): Promise<void> {
  const ofOrg = tx.db.selectFrom("keys").select("id").where("org_id", "=", orgId).orderBy("id").limit(1);
  if (!(await ofOrg.offset(LIMITS.sessionsPerOrg).executeTakeFirst())) return;
  const oldest = ofOrg.where("kind", "=", "session").where("origin", "=", origin).where("public_id", "<>", newest);
  await tx.db.deleteFrom("keys").where("id", "in", oldest).execute();
}

/** Uses up the link, if the session comes from one. */
export async function openSession(tx: Transaction, { linkId, grant }: { linkId: string | undefined; grant: Grant }) {
  const session = await createKey(tx, grant);
  if (linkId !== undefined && !(await endSession(tx, linkId))) {
    throw new Problem("unauthorized", "This link has been used already. Ask for a new one.");
  }
  const { orgId, origin } = grant;
  if (linkId === undefined && orgId !== null && origin !== null)
    await makeRoomForSession(tx, orgId, origin, session.id);
  return session;
}

export async function endSession(tx: Transaction, id: string): Promise<boolean> {
  const ended = await tx.db
    .deleteFrom("keys")
    .where("public_id", "=", id)
    .where("kind", "<>", "key")
    .returning("id")
    .executeTakeFirst();
  return ended !== undefined;
}

/** The org's lock keeps a link from becoming a session meanwhile. */
export async function endSessionsOf(tx: Transaction, { orgId, name }: { orgId: number; name: string }): Promise<void> {
  const org = await lockOrg(tx, orgId);
  const ended = await tx.db
    .deleteFrom("keys")
    .where("org_id", "=", orgId)
    .where("name", "=", name)
    .where("kind", "<>", "key")
    .returning("id")
    .execute();
  if (ended.length > 0) await audit(tx, org, "sessions.ended", name);
}

function selectKeys(tx: Transaction, orgId: number | undefined) {
  const keys = tx.db
    .selectFrom("keys")
    .leftJoin("orgs", "orgs.id", "keys.org_id")
    .selectAll("keys")
    .select("orgs.uid")
    .where("kind", "=", "key")
    .where((eb) => eb("expires_at", "is", null).or("expires_at", ">", tx.now));
  return orgId === undefined ? keys : keys.where("org_id", "=", orgId);
}

export async function listKeys(
  tx: Transaction,
  query: PageQuery & { orgId: number | undefined; role?: Role },
): Promise<Page<Key>> {
  const page = pageById("keys", query);
  const rows = await selectKeys(tx, query.orgId)
    .where("role", "in", query.role ? [query.role] : ROLES)
    .where("keys.id", ">", page.after)
    .orderBy("keys.id")
    .limit(page.fetch)
    .execute();
  return page.of(rows, (row) => showKey(row, row.uid));
}

/** Its links and sessions end with it, since `findCaller` looks for their origin. */
export async function revokeKey(
  tx: Transaction,
  { orgId, id }: { orgId: number | undefined; id: string },
): Promise<void> {
  const key = await selectKeys(tx, orgId).where("public_id", "=", id).executeTakeFirst();
  if (!key) throw notFound("key");
  await tx.db.deleteFrom("keys").where("id", "=", key.id).execute();
  await audit(tx, key.org_id === null ? null : { id: key.org_id, uid: key.uid }, "key.revoked", key);
}
