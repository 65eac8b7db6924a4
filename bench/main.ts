import { writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Command, InvalidArgumentError, Option } from "commander";
import { buildBaselines, CONTENDERS, pathFromRoot } from "./contenders/contenders.js";
import { describeHardware } from "./report/hardware.js";
import { formatTable, formatTargets } from "./report/markdown.js";
import { saveSection } from "./report/results-file.js";
import type { Table } from "./report/table.js";
import { GROUPS } from "./scenarios/catalog.js";
import { type Options, Trial } from "./trial.js";

const contenderNames = CONTENDERS.map(({ name }) => name).join(",");

function positive(text: string) {
  if (!(Number(text) > 0 && Number.isFinite(Number(text)))) throw new InvalidArgumentError("Give a number above 0.");
  return Number(text);
}

function contendersNamed(list: string) {
  const names = list.split(",").map((name) => name.trim());
  const chosen = CONTENDERS.filter(({ name }) => names.includes(name));
  if (chosen.length < new Set(names).size) throw new InvalidArgumentError(`Choose from ${contenderNames}.`);
  return chosen;
}

/** npm runs scripts in the package's folder, but a path is meant from where it was typed. */
const typedPath = (path: string) => resolve(process.env.INIT_CWD ?? ".", path);

const listing = Object.entries(GROUPS).map(([group, members]) => `  ${group}: ${Object.keys(members).join(" ")}`);
const command = new Command("npm run bench --")
  .description("Times the real server beside its baselines, on loopback. Markdown goes to stdout, progress to stderr.")
  .argument("[names...]", "scenarios, groups of them, or all", ["core"])
  .addOption(
    new Option("--contenders <names>", "comma-separated")
      .argParser(contendersNamed)
      .default(CONTENDERS, contenderNames),
  )
  .option(
    "--rounds <count>",
    "timed runs for each contender; figures are their median",
    (text) => Math.ceil(positive(text)),
    3,
  )
  .option("--scale <factor>", "multiplies every size and duration", positive, 1)
  .addOption(
    new Option("--save", "also put the tables into bench/RESULTS.md").conflicts(["contenders", "scale", "profile"]),
  )
  .option("--json <file>", "also write every round's figures here", typedPath)
  .option("--profile <folder>", "have each server write a CPU profile here", typedPath)
  .addHelpText("after", `\nGroups and their scenarios:\n${listing.join("\n")}`)
  .parse();
const options = command.opts<Options & { json?: string; save?: boolean }>();

const catalog = Object.entries(GROUPS).flatMap(([group, members]) =>
  Object.entries(members).map(([name, run]) => ({ group, name, run })),
);
const names: string[] = command.processedArgs[0];
const scenarios = names.flatMap((wanted) => {
  const found = catalog.filter(({ group, name }) => ["all", group, name].includes(wanted.toLowerCase()));
  return found.length > 0 ? found : command.error(`Nothing is named ${wanted}. Choose from:\n${listing.join("\n")}`);
});
if (process.platform !== "linux")
  command.error("The benchmark reads CPU time and memory from /proc, so it needs Linux.");
if (options.contenders.some(({ kind }) => kind !== "inturn")) await buildBaselines();

let trial = new Trial("hardware", options);
let running: Promise<unknown> | undefined;
let aborted = false;

/** PostgreSQL detaches from its parent, so even a crash or a Ctrl-C must stop it. */
async function abort(exitCode: number) {
  aborted = true;
  await trial.end();
  // What was still starting is stopped once the scenario has noticed the loss of the rest.
  await Promise.race([running, sleep(10_000)]);
  await trial.end();
  process.exit(exitCode);
}
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => abort(130));
process.on("uncaughtException", (error) => {
  console.error(error);
  void abort(1);
});

const hardware = describeHardware(trial.folder());
await trial.end();
const scaleNote =
  options.scale === 1 ? "" : ` Sizes are scaled by ${options.scale}, so the verdicts are only indications.`;
const conditions = `Measured on ${hardware}. Rounds for each median: ${options.rounds}.${scaleNote}\n`;
console.log(conditions);

const results: { scenario: string; seconds: number; tables: Table[]; failure?: string }[] = [];
for (const { name, run } of new Set(scenarios)) {
  trial = new Trial(name, options);
  const startedAt = performance.now();
  const ending = run(trial).then(
    (tables) => ({ tables }),
    (error: Error) => ({ tables: [], failure: error.message }),
  );
  running = ending;
  const outcome = await ending;
  await trial.end();
  if (aborted) break;
  const seconds = Math.round((performance.now() - startedAt) / 1000);
  results.push({ scenario: name, seconds, ...outcome });
  const tables = outcome.tables.map((table) => formatTable(table, `npm run bench -- ${name}`));
  for (const table of tables) console.log(table);
  if ("failure" in outcome) {
    console.log(`### ${name} failed\n\n${outcome.failure}\n`);
    process.exitCode = 1;
  } else if (options.save) {
    const order = catalog.map((scenario) => scenario.name);
    const parts = [...tables, formatTargets(outcome.tables), conditions].filter(Boolean);
    saveSection(pathFromRoot("bench/RESULTS.md"), order, name, parts.join("\n"));
  }
  trial.log(`took ${seconds} s`);
  if (options.json) writeFileSync(options.json, JSON.stringify({ hardware, scale: options.scale, results }, null, 2));
}
console.log(formatTargets(results.flatMap(({ tables }) => tables)));
