import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Argument, Command, InvalidArgumentError } from "commander";
import { describeHardware } from "../bench/report/hardware.js";
import { type Drill, Skipped } from "./drill.js";
import { clockSteps, postgresClockSteps } from "./drills/clock-steps.js";
import { idleClients, manyWebhooks } from "./drills/descriptors.js";
import { fullDisk } from "./drills/full-disk.js";
import { batchKills, kills, postgresBatchKills, postgresKills } from "./drills/kills.js";
import { limits } from "./drills/limits.js";
import { neighbours } from "./drills/neighbours.js";
import { postgresRestart } from "./drills/postgres-restart.js";
import { slowClients } from "./drills/slow-clients.js";
import { soak } from "./drills/soak.js";
import { Ledger } from "./ledger.js";

const DRILLS = {
  kills,
  "postgres-kills": postgresKills,
  "batch-kills": batchKills,
  "postgres-batch-kills": postgresBatchKills,
  "full-disk": fullDisk,
  "many-webhooks": manyWebhooks,
  "idle-clients": idleClients,
  "postgres-restart": postgresRestart,
  "clock-steps": clockSteps,
  "postgres-clock-steps": postgresClockSteps,
  "slow-clients": slowClients,
  limits,
  neighbours,
  soak,
} satisfies Record<string, Drill>;
type Name = keyof typeof DRILLS;

const deferred: (() => unknown)[] = [];

async function cleanUp() {
  while (deferred.length > 0) await deferred.pop()?.();
}

/** Prints the drill's counts, and gives whether it failed. */
async function runDrill(name: Name, scale: number, folder: string) {
  const ledger = new Ledger();
  const faults: string[] = [];
  const scaled = (full: number) => Math.max(1, Math.round(full * scale));
  const startedAt = performance.now();
  console.log(`\n${name}`);
  try {
    console.log(`  ${await DRILLS[name]({ folder, ledger, scaled, defer: (step) => deferred.push(step) })}`);
  } catch (error) {
    if (!(error instanceof Skipped))
      faults.push(`${(error as Error).message} Deliveries still on their way at that point count as lost.`);
    else {
      console.log(`  SKIPPED: ${error.message}`);
      return false;
    }
  } finally {
    await cleanUp();
  }
  faults.push(...ledger.faults());
  const { acknowledged, delivered, repeated, lost, outOfOrder } = ledger;
  console.log(
    `  acknowledged ${acknowledged}, delivered ${delivered}, repeated ${repeated}, lost ${lost}, out of order ${outOfOrder}`,
  );
  for (const fault of faults) console.log(`  ${fault}`);
  console.log(
    `  ${faults.length > 0 ? "FAILED" : "passed"} in ${Math.round((performance.now() - startedAt) / 1000)} s`,
  );
  return faults.length > 0;
}

function readScale(text: string) {
  if (!(Number(text) > 0 && Number(text) <= 100)) throw new InvalidArgumentError("Give a number above 0, up to 100.");
  return Number(text);
}

const names = Object.keys(DRILLS) as Name[];
const command = new Command("npm run drill --")
  .description("Puts `inturn serve` through faults, and counts what reaches the receivers. See docs/drill.md.")
  .addArgument(new Argument("[drills...]", "the drills to run").choices(names).default(names, "all"))
  .option("--scale <factor>", "multiplies each drill's rounds or duration", readScale, 1)
  .parse();

for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => cleanUp().finally(() => process.exit(1)));

for (const [at, name] of (command.processedArgs[0] as Name[]).entries()) {
  const folder = mkdtempSync(join(tmpdir(), "inturn-drill-"));
  if (at === 0) console.log(describeHardware(folder));
  const hasFailed = await runDrill(name, command.opts().scale, folder);
  const log = join(folder, "server.log");
  if (hasFailed) process.exitCode = 1;
  if (hasFailed && existsSync(log)) console.log(`  The server's log is ${log}`);
  else rmSync(folder, { recursive: true });
}
