import type { ImportedWebhook, ImportInput, WebhookOutcome } from "../protocol/api/imports.js";
import { Problem } from "../protocol/problem.js";
import { publicKeyOf } from "../protocol/secrets.js";
import type { CallContext, ResultOf, Store } from "../store/store.js";
import type { Owner, WebhookService } from "./webhooks.js";

type Found = ResultOf<"findImported">[number];

/** Stands in a dry run for an org that does not exist yet. */
const NO_ORG_ID = 0;

const refused = (detail: string): WebhookOutcome => ({ status: "refused", detail, warnings: [] });

/** Creates the orgs and webhooks that do not exist yet. Each webhook is a call of its own, so a busy org holds up no other. */
export async function createMissing(
  { store, webhooks: service }: { store: Store; webhooks: WebhookService },
  { orgs = [], webhooks = [], dry_run: dryRun = false }: ImportInput,
  { actor }: CallContext,
) {
  const made = dryRun || orgs.length === 0 ? [] : await store.run("createOrgs", orgs, { actor });
  const stored = await store.run("findOrgs", [...orgs.map(({ uid }) => uid), ...webhooks.map(({ org }) => org)]);
  const owners = new Map<string, Owner>(stored.map((org) => [org.uid, org]));
  const orgStatuses = orgs.map(({ uid }) =>
    (dryRun ? !owners.has(uid) : made.some((org) => org.uid === uid)) ? "created" : "exists",
  );
  for (const { uid, allow_private } of dryRun ? orgs : []) {
    const { id = NO_ORG_ID, allow_private: allowed = false } = owners.get(uid) ?? {};
    owners.set(uid, { id, allow_private: allow_private ?? allowed });
  }

  async function importOne(
    { org: uid, active = true, ...input }: ImportedWebhook,
    found: Found,
  ): Promise<WebhookOutcome> {
    const org = owners.get(uid);
    if (!org) return refused(`There is no org ${uid}. Create it first.`);
    if (found.existing) {
      const { id, secrets } = found.existing;
      // So that a dry run also foresees the refusal of a change of address.
      if (dryRun)
        await service.checkAddresses(org, { ...input, url: input.url === secrets.target.url ? undefined : input.url });
      const secret_differs = input.secret !== undefined && input.secret.trim() !== secrets.keys.current.secret;
      return { status: "exists", id, secret_differs, warnings: [] };
    }
    const { warnings, ...webhook } = await service.prepare(org, input, true);
    const outcome: WebhookOutcome = { status: "created", warnings: [...warnings, ...found.warnings] };
    if (dryRun) return outcome;
    const created = await store.run("createWebhooks", { ...webhook, active, actor });
    if ("problem" in created) return refused(created.problem.detail);
    const key = webhook.config.secrets.keys.current;
    const generated = { ...(input.secret === undefined && { secret: key.secret }), public_key: publicKeyOf(key) };
    return { ...outcome, id: created.publicId, ...generated };
  }

  const found = await store.run(
    "findImported",
    webhooks.map(({ org, uid, events }) => ({ orgId: owners.get(org)?.id ?? NO_ORG_ID, uid, events })),
  );
  // Even trouble of Inturn's own is an outcome, or the secrets made for the other webhooks would be lost with the answer.
  const outcomes = webhooks.map((webhook, at) =>
    importOne(webhook, found[at] as Found).catch((error: unknown) => {
      if (error instanceof Problem) return refused(error.message);
      throw error;
    }),
  );
  return { orgStatuses: orgStatuses as ("created" | "exists")[], webhooks: await Promise.all(outcomes) };
}
