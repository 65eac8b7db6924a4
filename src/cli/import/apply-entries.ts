import type { Client } from "../../client/index.js";
import { LIMITS } from "../../protocol/limits.js";
import { describeFailure, isRowRefusal } from "../failure.js";
import { clearProgress, showProgress } from "../progress.js";
import { plural, print } from "../terminal.js";
import { type Existing, webhookKey } from "./existing.js";
import { forEachAtOnce } from "./for-each-at-once.js";
import {
  type Change,
  type Imported,
  type ImportMode,
  importEventType,
  settleWebhook,
  updateOrg,
} from "./import-entry.js";
import type { Entries, OrgEntry, WebhookEntry } from "./read-entries.js";
import { type Origin, type Remark, remark } from "./source.js";

export type ChangeCounts = Record<Change, number>;

export interface ImportOutcome {
  eventTypes: ChangeCounts;
  orgs: ChangeCounts;
  webhooks: ChangeCounts;
  /** Each distinct warning, at the first row that caused it. */
  warnings: Remark[];
  refusals: Remark[];
  /** Why the import ended before the last row. */
  stoppedBy?: string;
}

/** Enough to keep a distant server busy. */
const GROUPS_AT_ONCE = 4;
const CALLS_AT_ONCE = 8;
/** In characters, which may take three bytes each, of a body that may have about a mebibyte. */
const GROUP_LENGTH = 250_000;

const noChanges = (): ChangeCounts => ({ created: 0, updated: 0, unchanged: 0, uncertain: 0 });

/** As many entries in each as one call takes. */
function inGroups<Entry extends { fields: object }>(entries: Entry[]): Entry[][] {
  const groups: Entry[][] = [];
  let length = 0;
  for (const entry of entries) {
    const own = JSON.stringify(entry.fields).length;
    const last = groups.at(-1);
    const fits = last && last.length < LIMITS.importItems && length + own <= GROUP_LENGTH;
    length = fits ? length + own : own;
    if (fits) last.push(entry);
    else groups.push([entry]);
  }
  return groups;
}

/** Orgs go first, since webhooks need them. A row that the server refuses holds up no other. */
export async function applyEntries(
  client: Client,
  entries: Entries,
  existing: Existing,
  { signal, ...mode }: ImportMode & { signal: AbortSignal },
): Promise<ImportOutcome> {
  const counts = { eventTypes: noChanges(), orgs: noChanges(), webhooks: noChanges() };
  const outcome: ImportOutcome = { ...counts, warnings: [], refusals: [] };
  const warned = new Set<string>();
  const total = entries.eventTypes.length + entries.orgs.length + entries.webhooks.length;
  let done = 0;

  function record(origin: Origin, tally: ChangeCounts, imported: Imported): void {
    if (++done % LIMITS.importItems === 0) showProgress(plural(done, "row"), done / total);
    if ("refusal" in imported) return void outcome.refusals.push(remark(origin, imported.refusal));
    tally[imported.change]++;
    for (const problem of imported.warnings ?? []) {
      if (!warned.has(problem)) outcome.warnings.push(remark(origin, problem));
      warned.add(problem);
    }
    if (!imported.generated) return;
    clearProgress();
    print(JSON.stringify(imported.generated));
  }

  async function unlessStopped(act: () => Promise<void>): Promise<void> {
    if (signal.aborted) outcome.stoppedBy ??= "Interrupted.";
    try {
      if (!outcome.stoppedBy) await act();
    } catch (error) {
      outcome.stoppedBy ??= describeFailure(error);
    }
  }

  const applyEach = <Entry extends Origin>(
    list: Entry[],
    tally: ChangeCounts,
    apply: (entry: Entry) => Promise<Imported>,
  ) =>
    forEachAtOnce(list, CALLS_AT_ONCE, (entry) =>
      unlessStopped(async () => {
        const imported = await apply(entry).catch((error) => {
          if (isRowRefusal(error)) return { refusal: error.message };
          throw error;
        });
        record(entry, tally, imported);
      }),
    );
  const applyGroups = <Entry extends { fields: object }>(list: Entry[], apply: (group: Entry[]) => Promise<void>) =>
    forEachAtOnce(inGroups(list), GROUPS_AT_ONCE, (group) => unlessStopped(() => apply(group)));

  const orgEntries = new Map(entries.orgs.map((entry) => [entry.uid, entry]));
  const orgItem = ({ uid, fields }: OrgEntry) => ({ uid, name: uid, ...fields });

  async function createOrgs(group: OrgEntry[]): Promise<void> {
    const { orgs } = await client.imports.createMissing({ orgs: group.map(orgItem), dry_run: mode.dryRun });
    for (const [at, entry] of group.entries()) {
      const { status, warnings } = orgs[at] as (typeof orgs)[number];
      record(entry, outcome.orgs, { change: status === "created" ? "created" : "unchanged", warnings });
    }
  }

  async function importWebhooks(group: WebhookEntry[]): Promise<void> {
    // A dry run has not stored the orgs, and the address guard must know their `allow_private`.
    const owners = mode.dryRun ? [...new Set(group.flatMap(({ org }) => orgEntries.get(org) ?? []))] : [];
    const { webhooks } = await client.imports.createMissing({
      orgs: owners.map(({ uid, fields }) => ({ uid, name: uid, allow_private: fields.allow_private })),
      webhooks: group.map(({ org, fields }) => ({ org, ...fields })),
      dry_run: mode.dryRun,
    });
    const answered = group.map((entry, at) => ({ ...entry, answer: webhooks[at] as (typeof webhooks)[number] }));
    const settle = (entry: (typeof answered)[number]) =>
      settleWebhook(client, entry, entry.answer, existing.webhooks.get(webhookKey(entry.org, entry.fields.uid)), mode);
    // These are stored already, so their secrets are shown even if the import is being stopped.
    for (const entry of answered)
      if (entry.answer.status !== "exists") record(entry, outcome.webhooks, await settle(entry));
    await applyEach(
      answered.filter(({ answer }) => answer.status === "exists"),
      outcome.webhooks,
      settle,
    );
  }

  await applyEach(entries.eventTypes, outcome.eventTypes, (entry) =>
    importEventType(client, entry, existing.eventTypes.get(entry.name), mode),
  );
  await applyGroups(
    entries.orgs.filter(({ uid }) => !existing.orgs.has(uid)),
    createOrgs,
  );
  const storedOrgs = entries.orgs.flatMap((entry) => {
    const stored = existing.orgs.get(entry.uid);
    return stored ? { ...entry, stored } : [];
  });
  await applyEach(storedOrgs, outcome.orgs, (entry) => updateOrg(client, entry, entry.stored, mode));
  await applyGroups(entries.webhooks, importWebhooks);
  clearProgress();
  return outcome;
}
