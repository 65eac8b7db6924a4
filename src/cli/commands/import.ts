import { clientCommand, type WithShared, withClient } from "../connection.js";
import type { Tally } from "../import/apply-entries.js";
import { printOutcome } from "../output.js";
import { stopSignal } from "../stop-signal.js";
import { note, plural } from "../terminal.js";

const MOST_PROBLEMS_SHOWN = 50;

function describe({ created, updated, unchanged, uncertain }: Tally): string {
  const hidden = uncertain ? `, ${uncertain} with hidden values that only a real run compares` : "";
  return `${created} created, ${updated} updated, ${unchanged} unchanged${hidden}`;
}

function noteLines(label: string, remarks: { line: number; problem: string }[]): void {
  const shown = remarks.toSorted((a, b) => a.line - b.line).slice(0, MOST_PROBLEMS_SHOWN);
  note(...shown.map(({ line, problem }) => `${label}Line ${line}: ${problem}`));
  if (remarks.length > shown.length) note(`${label}... and ${remarks.length - shown.length} more.`);
}

export const importCommand = clientCommand("import")
  .summary("load orgs and webhooks from a file")
  .description("Load orgs and webhooks from JSON Lines. Running it again changes only what differs.")
  .argument("<file>", "the file, or - for standard input")
  .option("--dry-run", "check the file and say what would change")
  .action(
    withClient(async (client, options: WithShared<{ dryRun?: boolean }>, file: string) => {
      const { readEntries } = await import("../import/read-entries.js");
      const { readExisting } = await import("../import/existing.js");
      const { applyEntries } = await import("../import/apply-entries.js");
      const existing = await readExisting(client);
      const { entries, problems } = await readEntries(file, existing, options.org);
      noteLines("", problems);
      if (problems.length > 0) throw new Error(`${plural(problems.length, "line")} to fix. Nothing was changed.`);

      const dryRun = options.dryRun ?? false;
      const signal = stopSignal();
      const { orgs, webhooks, warnings, refusals, stoppedBy } = await applyEntries(client, entries, existing, {
        dryRun,
        signal,
      });
      noteLines("warning: ", warnings);
      noteLines("", refusals);
      const summary = `${dryRun ? "Dry run, nothing was changed. " : ""}Orgs: ${describe(orgs)}. Webhooks: ${describe(webhooks)}.`;
      printOutcome(summary, { dry_run: dryRun, orgs, webhooks, warnings, refusals }, options);
      if (stoppedBy) throw new Error(`${stoppedBy} Run the same command again to finish.`);
      if (refusals.length > 0) {
        throw new Error(
          `The server refused ${plural(refusals.length, "line")}; the rest are imported. Fix the file and run it again.`,
        );
      }
    }),
  );
