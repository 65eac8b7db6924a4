import type { Client } from "../../client/index.js";
import { describeFailure, isRowRefusal } from "../failure.js";
import type { BadRow } from "../json-lines.js";
import { clearProgress, showProgress } from "../progress.js";
import { plural, print } from "../terminal.js";
import { type Existing, webhookKey } from "./existing.js";
import { type Change, type Imported, importOrg, importWebhook, orgChange, webhookChange } from "./import-entry.js";
import type { Entries } from "./read-entries.js";

export type Tally = Record<Change, number>;

export interface ImportOutcome {
  orgs: Tally;
  webhooks: Tally;
  /** Each distinct warning, at the first line that caused it. */
  warnings: BadRow[];
  refusals: BadRow[];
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
  const outcome: ImportOutcome = { orgs: emptyTally(), webhooks: emptyTally(), warnings: [], refusals: [] };
  const warned = new Set<string>();
  const total = entries.orgs.length + entries.webhooks.length;
  let done = 0;

  function record(line: number, tally: Tally, { change, warnings = [], generated }: Imported): void {
    tally[change]++;
    for (const problem of warnings) {
      if (!warned.has(problem)) outcome.warnings.push({ line, problem });
      warned.add(problem);
    }
    if (!generated) return;
    clearProgress();
    print(JSON.stringify(generated));
  }

  async function applyAll<Entry extends { line: number }>(
    list: Entry[],
    tally: Tally,
    apply: (entry: Entry) => Promise<Imported>,
  ) {
    const queue = list.values();
    const work = async () => {
      for (const entry of queue) {
        if (signal.aborted) outcome.stoppedBy ??= "Interrupted.";
        if (outcome.stoppedBy) return;
        try {
          record(entry.line, tally, await apply(entry));
        } catch (error) {
          if (isRowRefusal(error)) outcome.refusals.push({ line: entry.line, problem: error.message });
          else outcome.stoppedBy ??= describeFailure(error);
        }
        if (++done % CALLS_AT_ONCE === 0) showProgress(plural(done, "line"), done / total);
      }
    };
    await Promise.all(Array.from({ length: CALLS_AT_ONCE }, work));
  }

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
