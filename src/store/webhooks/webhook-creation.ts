import type { Webhook } from "../../protocol/api/webhooks.js";
import { LIMITS } from "../../protocol/limits.js";
import { Problem, type ProblemData } from "../../protocol/problem.js";
import { HEALTHY } from "../../rules/retry-policy.js";
import type { WebhookConfig } from "../../rules/webhook-config.js";
import { auditRow, insertAuditRows, requireRoomInAuditLog } from "../core/audit.js";
import { bulkInsert, bulkUpdate } from "../core/bulk.js";
import { checkEncryptionKey } from "../core/encryption-key.js";
import { isOutage } from "../core/errors.js";
import { lockOrgs, orgDeleted, waitForOutboxes } from "../core/org-lock.js";
import { newPublicId } from "../core/public-id.js";
import { type Actor, freshVersion, isIn, pairIsIn, type Transaction } from "../core/transaction.js";
import { patternWarnings } from "../events/catalog.js";
import { openSecrets, showWebhookById } from "../rows/webhook-rows.js";
import { requireRoomForSettings } from "./settings-quota.js";
import { configColumns, uidTaken } from "./webhook-changes.js";

export interface NewWebhook {
  orgId: number;
  config: WebhookConfig;
  firstSequence: number;
  active: boolean;
  actor: Actor | undefined;
}

type Created = { id: number; publicId: string } | { problem: ProblemData };

const NEW_QUEUE = {
  ...HEALTHY,
  version: 0,
  url_version: 0,
  tail: 0,
  backlog: 0,
  success_epoch: 0,
  highest_success_id: 0,
};

const insertQueues = bulkInsert("queues", [
  ...(Object.keys(NEW_QUEUE) as (keyof typeof NEW_QUEUE)[]),
  ...(["webhook_id", "org_id", "status", "status_reason", "status_since", "next_sequence"] as const),
]);
const reroute = bulkUpdate("orgs", ["id"], ["routing_version"]);

const keyOf = (orgId: number, uid: string | null) => `${orgId} ${uid}`;

/** Finds webhooks by their orgs and uids. The map's keys are `keyOf` those. */
async function findByUid(tx: Transaction, pairs: [uid: string, orgId: number][]) {
  if (pairs.length === 0) return new Map<string, { public_id: string; secrets: string }>();
  const rows = await tx.db
    .selectFrom("webhooks")
    .select(["org_id", "uid", "public_id", "secrets"])
    .where(pairIsIn(tx, "webhooks", ["uid", "org_id"], pairs))
    .execute();
  return new Map(rows.map(({ org_id, uid, ...row }) => [keyOf(org_id, uid), row]));
}

function asRefusal(error: unknown): Problem {
  if (error instanceof Problem && !isOutage(error)) return error;
  throw error;
}

/** Takes the same few statements for any number of webhooks, of any orgs. */
export async function createWebhooks(tx: Transaction, webhooks: NewWebhook[]): Promise<Created[]> {
  const orgIds = [...new Set(webhooks.map(({ orgId }) => orgId))];
  const orgs = await lockOrgs(tx, orgIds);
  waitForOutboxes(tx, orgs.values());
  await checkEncryptionKey(tx.db, tx.cipher);
  const counted = await tx.db
    .selectFrom("webhooks")
    .select((eb) => ["org_id", eb.fn.countAll<number>().as("count")])
    .where(isIn(tx, "org_id", orgIds))
    .groupBy("org_id")
    .execute();
  const counts = new Map(counted.map(({ org_id, count }) => [org_id, count]));
  const holders = await findByUid(
    tx,
    webhooks.flatMap(({ orgId, config: { settings } }) => (settings.uid === null ? [] : [[settings.uid, orgId]])),
  );

  const pendingBytes = new Map<number, number>();

  async function admit(webhook: NewWebhook) {
    const { orgId, config } = webhook;
    const [org, count, key] = [orgs.get(orgId), counts.get(orgId) ?? 0, keyOf(orgId, config.settings.uid)];
    const [holder, pending = 0] = [holders.get(key), pendingBytes.get(orgId)];
    if (!org?.uid) throw orgDeleted();
    if (count >= LIMITS.webhooksPerOrg) {
      throw new Problem(
        "limit_reached",
        `An org may have at most ${LIMITS.webhooksPerOrg} webhooks. Delete one first.`,
      );
    }
    if (holder) throw uidTaken(holder.public_id);
    await requireRoomForSettings(tx, orgId, config.settings, undefined, pending);
    const publicId = newPublicId("wh");
    const row = { public_id: publicId, org_id: orgId, created_at: tx.now, ...configColumns(tx, publicId, config) };
    counts.set(orgId, count + 1);
    pendingBytes.set(orgId, pending + Buffer.byteLength(row.settings));
    if (config.settings.uid !== null) holders.set(key, row);
    return { ...webhook, org, publicId, row };
  }

  const verdicts = [];
  for (const webhook of webhooks) verdicts.push(await admit(webhook).catch(asRefusal));
  const accepted = verdicts.flatMap((verdict) => (verdict instanceof Problem ? [] : verdict));
  const inserting = tx.db.insertInto("webhooks").values(accepted.map(({ row }) => row));
  const inserted = accepted.length > 0 ? await inserting.returning(["id", "public_id"]).execute() : [];
  const ids = new Map(inserted.map(({ id, public_id }) => [public_id, id]));
  const idOf = (publicId: string) => ids.get(publicId) as number;

  const queues = accepted.map(({ orgId, publicId, active, firstSequence }) => ({
    ...NEW_QUEUE,
    webhook_id: idOf(publicId),
    org_id: orgId,
    status: active ? ("active" as const) : ("disabled" as const),
    status_reason: active ? null : ("manual" as const),
    status_since: tx.now,
    next_sequence: firstSequence,
  }));
  const changedOrgs = new Set(accepted.map(({ orgId }) => orgId));
  await tx.write([
    insertQueues(queues),
    reroute([...changedOrgs].map((id) => ({ id, routing_version: freshVersion() }))),
    insertAuditRows(
      accepted.map(({ actor, org, publicId }) => auditRow({ now: tx.now, actor }, org, "webhook.created", publicId)),
    ),
  ]);
  return verdicts.map((verdict) =>
    verdict instanceof Problem
      ? { problem: verdict.toData() }
      : { id: idOf(verdict.publicId), publicId: verdict.publicId },
  );
}

export async function createWebhook(
  tx: Transaction,
  { warnings, ...webhook }: Omit<NewWebhook, "active" | "actor"> & { warnings: string[] },
): Promise<Webhook & { secret: string; warnings: string[] }> {
  await requireRoomInAuditLog(tx, webhook.orgId);
  const [created] = (await createWebhooks(tx, [{ ...webhook, active: true, actor: tx.actor }])) as [Created];
  if ("problem" in created) throw Problem.from(created.problem);
  const { settings, secrets } = webhook.config;
  return {
    ...(await showWebhookById(tx, created.id)),
    secret: secrets.keys.current.secret,
    warnings: [...warnings, ...(await patternWarnings(tx, webhook.orgId, settings.events))],
  };
}

/** For each webhook that is to be imported: what is stored under its uid or, if nothing is, the warnings on its patterns. */
export async function findImported(tx: Transaction, wanted: { orgId: number; uid: string; events: string[] }[]) {
  const stored = await findByUid(
    tx,
    wanted.map(({ uid, orgId }) => [uid, orgId]),
  );
  // Each pattern is looked up for the first webhook that has it, since thousands share a few.
  const seen = new Set<string>();
  const found = [];
  for (const { orgId, uid, events } of wanted) {
    const row = stored.get(keyOf(orgId, uid));
    const fresh = row ? [] : events.filter((pattern) => !seen.has(pattern) && seen.add(pattern));
    const existing = row && { id: row.public_id, secrets: openSecrets(tx, row) };
    found.push({ existing, warnings: await patternWarnings(tx, orgId, fresh) });
  }
  return found;
}
