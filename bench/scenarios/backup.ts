import { statSync } from "node:fs";
import { join } from "node:path";
import { INTURN_COMMAND, SQLITE } from "../contenders/contenders.js";
import { enter } from "../entrants.js";
import { Flow } from "../flow.js";
import { RATE, timeRun, warmUp } from "../measure.js";
import { formatNumber } from "../report/markdown.js";
import { Table } from "../report/table.js";
import { startProgram } from "../system/program.js";
import type { Scenario } from "../trial.js";
import { A, IN_BULK } from "../workloads.js";

const LOG = "Log, MB";
const LOOK_EVERY_MS = 20;

export const backupUnderLoad: Scenario = async (trial) => {
  const events = trial.scaled(1_500_000);
  const table = new Table(
    "A during a backup",
    `\`inturn backup\` copies a store of ${formatNumber(events)} events of 1 KB, while A runs at full speed. The log's size is its peak.`,
  );
  for (const entrant of await enter(trial, [SQLITE], A)) {
    const { row, flow } = entrant;
    const { storage } = flow.server;
    await (await Flow.open(trial, flow.server, { ...A, ...IN_BULK, family: "stored", fanOut: 0 })).run(events);
    const count = await warmUp(trial, entrant);
    table.add(row, { [`${RATE}, before`]: (await timeRun(entrant, count)).figures[RATE] });

    let mostLog = 0;
    const looking = setInterval(async () => {
      mostLog = Math.max(mostLog, (await storage.leftovers?.())?.[LOG] ?? 0);
    }, LOOK_EVERY_MS);
    trial.atEnd(() => clearInterval(looking));
    const file = join(trial.folder(), "backup.db");
    const startedAt = performance.now();
    const backup = startProgram(process.execPath, [INTURN_COMMAND, "backup", file], storage.environment);
    trial.atEnd(backup.stop);
    let seconds = 0;
    const ended = Promise.allSettled([backup.succeeded()]).then(() => {
      seconds = (performance.now() - startedAt) / 1000;
    });
    let sent = 0;
    while (seconds === 0) sent += (await flow.run(count)).count;
    const rate = (sent * 1000) / (performance.now() - startedAt);
    await ended;
    await backup.succeeded();
    clearInterval(looking);
    table.add(row, { [RATE]: rate, Seconds: seconds, "Backup, MB": statSync(file).size / 2 ** 20, [LOG]: mostLog });
    table.require(row, LOG, { atMost: 256 });
  }
  return [table];
};
