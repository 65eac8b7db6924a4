import type { recoveryOperations } from "../../protocol/api/recovery.js";
import { formatMillis } from "../../protocol/time.js";
import type { Outage, RecoveryPlace } from "../../store/jobs/recovery.js";
import type { ResultOf, Store } from "../../store/store.js";
import { resolveOrg } from "../authorize.js";
import type { Handlers } from "../call.js";
import { readPeriod } from "../validation.js";

/** In several reads, so that none holds up other orgs' for long. */
async function countRecovery(store: Pick<Store, "run">, outage: Outage) {
  const counts = { webhooks: 0, deliveries: 0 };
  for (let from: RecoveryPlace | undefined = { webhookId: 0, after: undefined }; from; ) {
    const part: ResultOf<"countRecovery"> = await store.run("countRecovery", { ...outage, from });
    counts.webhooks += part.webhooks;
    counts.deliveries += part.deliveries;
    from = part.next;
  }
  return counts;
}

export const recoveryHandlers: Handlers<keyof typeof recoveryOperations> = {
  backfill: ({ store, org, params, body, context }) =>
    store.run("startBackfill", { orgId: org.id, ...params, ...readPeriod(body) }, context()),

  async createRecovery({ services, store, caller, org: named, body, context }) {
    const find = (uid: string | undefined) => services.keysAndOrgs.requireOrg(uid);
    const org = await resolveOrg(find, "one-or-all", caller, named?.uid, body.all_orgs === true);
    const now = services.clock.now();
    const { since, until } = readPeriod(body);
    const outage = {
      orgId: org?.id,
      since: Math.floor(since / 1000),
      until: Math.min(Math.ceil(until / 1000), now + 1),
    };
    const counts = await countRecovery(store, outage);
    if (!body.dry_run) return store.run("startRecovery", { outage, counts }, context());
    const times = { created_at: formatMillis(now), finished_at: formatMillis(now) };
    return {
      id: null,
      kind: "recovery",
      status: "done",
      processed: 0,
      progress: 1,
      ...times,
      dry_run: true,
      ...counts,
    };
  },
};
