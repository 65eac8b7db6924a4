import { InvalidArgumentError, Option } from "commander";
import { commaList, httpUrl } from "../arguments.js";
import { clientCommand, type WithShared, withClient } from "../connection.js";
import type { ChangeCounts } from "../import/apply-entries.js";
import type { Existing } from "../import/existing.js";
import { placeOf, type Remark, type Source } from "../import/source.js";
import type { ColumnOptions } from "../import/table.js";
import { printOutcome } from "../output.js";
import { stopSignal } from "../stop-signal.js";
import { note, plural } from "../terminal.js";

interface ImportOptions extends ColumnOptions {
  from?: "svix";
  svixUrl?: string;
  schemas: boolean;
  dryRun?: boolean;
  replaceSecrets?: boolean;
}

const MOST_PROBLEMS_SHOWN = 50;
const SCHEMAS_ENFORCED =
  "warning: Inturn refuses an event that breaks its type's schema, where Svix only showed schemas. To leave them out, run this again with --no-schemas.";

function describe({ created, updated, unchanged, uncertain }: ChangeCounts): string {
  const hidden = uncertain ? `, ${uncertain} with hidden values that only a real run compares` : "";
  return `${created} created, ${updated} updated, ${unchanged} unchanged${hidden}`;
}

function noteRemarks(label: string, remarks: Remark[], most = MOST_PROBLEMS_SHOWN): void {
  const shown = remarks.toSorted((a, b) => a.line - b.line).slice(0, most);
  for (const each of shown) note(`${label}${placeOf(each)}: ${each.problem}`);
  if (remarks.length > shown.length) note(`${label}... and ${remarks.length - shown.length} more.`);
}

const forScripts = (remarks: Remark[]) =>
  remarks.map(({ line, place, problem }) => (place ? { place, problem } : { line, problem }));

function fieldAndHeading(text: string, earlier: Record<string, string> = {}) {
  const [, field, heading] = /^\s*(\w+)\s*=(.+)$/.exec(text) ?? [];
  if (!field || !heading) throw new InvalidArgumentError("It must be a field and a heading, like org=account_id.");
  return { ...earlier, [field]: heading };
}

/** Checks the arguments, and gives the way to read what they name. */
function chooseSource(file: string | undefined, options: ImportOptions) {
  if (!options.from) {
    if (file === undefined) throw new Error("Name a file, or - for standard input, or pass --from svix.");
    return async (): Promise<Source> => (await import("../import/read-file.js")).readImportFile(file, options);
  }
  if (file !== undefined) throw new Error("--from svix takes no file. For a server of your own, pass --svix-url URL.");
  const token = process.env.SVIX_AUTH_TOKEN?.trim();
  if (!token) throw new Error("Set SVIX_AUTH_TOKEN to an API key of the Svix environment to import.");
  return async (existing: Existing): Promise<Source> => {
    const { SvixApi, svixUrlOf } = await import("../import/svix-api.js");
    const { readSvix } = await import("../import/read-svix.js");
    return readSvix(new SvixApi(options.svixUrl ?? svixUrlOf(token), token), existing, options);
  };
}

export const importCommand = clientCommand("import")
  .summary("load orgs and webhooks from a file, or from Svix")
  .description(
    "Load orgs and webhooks from JSON Lines, a JSON array, CSV or Svix. Running it again changes only what differs.",
  )
  .argument("[file]", "the file, or - for standard input")
  .option("--dry-run", "check everything and say what would change")
  .option("--replace-secrets", "rotate a webhook whose secret differs to the one given")
  .option("--column <field=heading>", "the column of a table that holds a field; once for each", fieldAndHeading)
  .option("--ignore <headings>", "columns of a table to leave out", commaList)
  .addOption(new Option("--from <sender>", "read from its API, with SVIX_AUTH_TOKEN").choices(["svix"]))
  .addOption(
    new Option("--svix-url <url>", "where Svix is (default: the token's region)")
      .env("SVIX_SERVER_URL")
      .argParser(httpUrl),
  )
  .option("--no-schemas", "leave out Svix's schemas, which Inturn would enforce")
  .action(
    withClient(async (client, options: WithShared<ImportOptions>, file: string | undefined) => {
      const readSource = chooseSource(file, options);
      const { readEntries } = await import("../import/read-entries.js");
      const { readExisting } = await import("../import/existing.js");
      const { applyEntries } = await import("../import/apply-entries.js");
      const existing = await readExisting(client);
      const source = await readSource(existing);
      const { entries, problems } = readEntries(source, existing, options.org);
      const { notCarriedOver = [] } = source;
      const unit = [...source.rows, ...problems][0]?.place ? "item" : "line";
      // A file can be mended first. What Svix holds cannot, so there the rest goes on.
      if (problems.length > 0 && !options.from) {
        noteRemarks("", problems);
        throw new Error(`${plural(problems.length, unit)} to fix. Nothing was changed.`);
      }

      const { dryRun = false, replaceSecrets = false } = options;
      const outcome = await applyEntries(client, entries, existing, { dryRun, replaceSecrets, signal: stopSignal() });
      const { eventTypes, orgs, webhooks, warnings, stoppedBy } = outcome;
      const refusals = [...problems, ...outcome.refusals];
      noteRemarks("warning: ", warnings);
      if (options.from && entries.eventTypes.some(({ fields }) => fields.schema)) note(SCHEMAS_ENFORCED);
      noteRemarks("not carried over: ", notCarriedOver, Number.POSITIVE_INFINITY);
      noteRemarks("", refusals, Number.POSITIVE_INFINITY);
      const summary = [
        dryRun && "Dry run, nothing was changed.",
        `Orgs: ${describe(orgs)}. Webhooks: ${describe(webhooks)}.`,
        entries.eventTypes.length > 0 && `Event types: ${describe(eventTypes)}.`,
      ];
      const remarks = {
        warnings: forScripts(warnings),
        refusals: forScripts(refusals),
        not_carried_over: forScripts(notCarriedOver),
      };
      const record = { dry_run: dryRun, orgs, webhooks, event_types: eventTypes, ...remarks };
      printOutcome(summary.filter(Boolean).join(" "), record, options);
      if (stoppedBy) throw new Error(`${stoppedBy} Run the same command again to finish.`);
      if (refusals.length > 0) {
        const [refused, rest] = dryRun ? ["would be refused", "would be"] : ["refused", "are"];
        throw new Error(
          `${plural(refusals.length, unit)} ${refused}; the rest ${rest} imported. Fix what is named, and run it again.`,
        );
      }
    }),
  );
