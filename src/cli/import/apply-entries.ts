import type { Client } from "../../client/index.js";
import { describeFailure, isRowRefusal } from "../failure.js";
import { clearProgress, showProgress } from "../progress.js";
import { plural, print } from "../terminal.js";
import { type Existing, webhookKey } from "./existing.js";
import { forEachAtOnce } from "./for-each-at-once.js";
import {
  type Change,
  type Imported,
  importEventType,
  importOrg,
  importWebhook,
  orgChange,
  webhookChange,
} from "./import-entry.js";
import type { Entries } from "./read-entries.js";
import { type Origin, type Remark, remark } from "./source.js";

export type Tally = Record<Change, number>;

export interface ImportOutcome {
  eventTypes: Tally;
  orgs: Tally;
  webhooks: Tally;
  /** Each distinct warning, at the first line that caused it. */
  warnings: Remark[];
  refusals: Remark[];
  /** Why the import ended before the last line. */
  stoppedBy?: string;
}

/** Enough to keep a distant server busy. */
const CALLS_AT_ONCE = 32;

const emptyTally = (): Tally => ({ created: 0, updated: 0, unchanged: 0, uncertain: 0 });

/** Orgs go first, since webhooks need them. A line that the server refuses holds up no other. */
export async function applyEntries(
  client: Client,
  entries: Entries,
  existing: Existing,
  { dryRun, signal }: { dryRun: boolean; signal: AbortSignal },
): Promise<ImportOutcome> {
  const outcome: ImportOutcome = {
    eventTypes: emptyTally(),
    orgs: emptyTally(),
    webhooks: emptyTally(),
    warnings: [],
    refusals: [],
  };
  const warned = new Set<string>();
  const total = entries.eventTypes.length + entries.orgs.length + entries.webhooks.length;
  let done = 0;

  function record(origin: Origin, tally: Tally, { change, warnings = [], generated }: Imported): void {
    tally[change]++;
    for (const problem of warnings) {
      if (!warned.has(problem)) outcome.warnings.push(remark(origin, problem));
      warned.add(problem);
    }
    if (!generated) return;
    clearProgress();
    print(JSON.stringify(generated));
  }

  async function applyAll<Entry extends Origin>(
    list: Entry[],
    tally: Tally,
    apply: (entry: Entry) => Promise<Imported>,
  ) {
    await forEachAtOnce(list, CALLS_AT_ONCE, async (entry) => {
      if (signal.aborted) outcome.stoppedBy ??= "Interrupted.";
      if (outcome.stoppedBy) return;
      try {
        record(entry, tally, await apply(entry));
      } catch (error) {
        if (isRowRefusal(error)) outcome.refusals.push(remark(entry, error.message));
        else outcome.stoppedBy ??= describeFailure(error);
      }
      if (++done % CALLS_AT_ONCE === 0) showProgress(plural(done, "row"), done / total);
    });
  }

  await applyAll(entries.eventTypes, outcome.eventTypes, (entry) =>
    importEventType(client, entry, existing.eventTypes.get(entry.name), dryRun),
  );
  await applyAll(entries.orgs, outcome.orgs, async (entry) => {
    const stored = existing.orgs.get(entry.uid);
    return dryRun ? { change: orgChange(entry, stored) } : importOrg(client, entry, stored);
  });
  await applyAll(entries.webhooks, outcome.webhooks, async (entry) => {
    const stored = existing.webhooks.get(webhookKey(entry.org, entry.fields.uid));
    return dryRun ? { change: webhookChange(entry, stored) } : importWebhook(client, entry, stored);
  });
  clearProgress();
  return outcome;
}
