import type { Page } from "../../protocol/api/common.js";
import type { Key } from "../../protocol/api/keys.js";
import { notFound, Problem } from "../../protocol/problem.js";
import { formatMillis } from "../../protocol/time.js";
import { audit } from "../core/audit.js";
import { lockOrg } from "../core/org-lock.js";
import { type PageQuery, pageById } from "../core/paging.js";
import { newPublicId } from "../core/public-id.js";
import type { Row } from "../core/tables.js";
import type { Transaction } from "../core/transaction.js";
import { showOrg } from "./orgs.js";
import { type Caller, type Grant, hashToken, SETTING_ORIGIN } from "./tokens.js";

function showKey(row: Row<"keys">, org: string | null): Key {
  const { public_id: id, name, role } = row;
  return { id, name, role, scopes: JSON.parse(row.scopes), org, created_at: formatMillis(row.created_at) };
}

export async function createKey(
  tx: Transaction,
  grant: Grant,
): Promise<Key & { key: string; expiresAt: number | null }> {
  const org = grant.orgId === null ? null : await lockOrg(tx, grant.orgId);
  const { kind, origin, name, role, expiresAt } = grant;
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
    })
    .returningAll()
    .executeTakeFirstOrThrow();
  if (kind !== "session") await audit(tx, org, kind === "key" ? "key.created" : "console_link.created", row.public_id);
  return { ...showKey(row, org?.uid ?? null), key: grant.token, expiresAt };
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
  if (origin !== null && !origin.startsWith(SETTING_ORIGIN)) {
    if (!(await tx.db.selectFrom("keys").select("id").where("public_id", "=", origin).executeTakeFirst()))
      return undefined;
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
  };
}

/** Uses up the link, if the session comes from one. */
export async function openSession(tx: Transaction, { linkId, grant }: { linkId: string | undefined; grant: Grant }) {
  const session = await createKey(tx, grant);
  if (linkId !== undefined && !(await endSession(tx, linkId))) {
    throw new Problem("unauthorized", "This link has been used already. Ask for a new one.");
  }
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

function selectKeys(tx: Transaction, orgId: number | undefined) {
  const keys = tx.db
    .selectFrom("keys")
    .leftJoin("orgs", "orgs.id", "keys.org_id")
    .selectAll("keys")
    .select("orgs.uid")
    .where("kind", "=", "key");
  return orgId === undefined ? keys : keys.where("org_id", "=", orgId);
}

export async function listKeys(tx: Transaction, query: PageQuery & { orgId: number | undefined }): Promise<Page<Key>> {
  const page = pageById("keys", query);
  const rows = await selectKeys(tx, query.orgId)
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
  await audit(tx, key.org_id === null ? null : { id: key.org_id, uid: key.uid }, "key.revoked", id);
}
