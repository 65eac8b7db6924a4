import { sql } from "kysely";
import { Problem } from "../../protocol/problem.js";
import type { VisibleSettings } from "../../rules/webhook-config.js";
import type { Transaction } from "../core/transaction.js";

export const MOST_SETTINGS_BYTES = 4 * 1024 * 1024;
/** Settings up to this size always fit, which spares the usual webhook the sum. */
const SMALL_BYTES = 2048;

export const SETTINGS_TOO_LARGE = `The settings of an org's webhooks may have ${MOST_SETTINGS_BYTES >> 20} MiB in all. Shorten their filters, patterns or templates.`;

export const sizeOfSettings = (settings: VisibleSettings) => Buffer.byteLength(JSON.stringify(settings));

/** Whether a webhook whose settings have grown to `size` must fit within its org's sum. */
export const needsRoom = (size: number, growth: number) => size > SMALL_BYTES && growth > 0;

/** Publishing reads all of an org's settings after each change to one, so their sum is bounded. Call it under the lock. */
export async function requireRoomForSettings(
  tx: Transaction,
  orgId: number,
  settings: VisibleSettings,
  before?: VisibleSettings,
  /** Of webhooks that this transaction is about to store. */
  pendingBytes = 0,
): Promise<void> {
  const size = sizeOfSettings(settings);
  const growth = size - (before ? sizeOfSettings(before) : 0);
  if (!needsRoom(size, growth)) return;
  const { used } = await tx.db
    .selectFrom("webhooks")
    .select(sql<number>`coalesce(sum(octet_length(settings)), 0)`.as("used"))
    .where("org_id", "=", orgId)
    .executeTakeFirstOrThrow();
  if (used + pendingBytes + growth > MOST_SETTINGS_BYTES) throw new Problem("limit_reached", SETTINGS_TOO_LARGE);
}
