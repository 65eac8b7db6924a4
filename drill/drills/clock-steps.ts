import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Drill, type Run, until } from "../drill.js";
import { startPostgres } from "../postgres.js";
import { startTrial } from "../trial.js";

const HOUR_MS = 3_600_000;
/** Offsets from the true time, an hour apart. Ending behind it shows that nothing waits for the clock to catch up. */
const OFFSET_HOURS = [-1, 0, 1, 0, -1, -2, -1, 0, -1];
const PRELOAD = new URL("../shift-clock.mjs", import.meta.url);

async function stepClock(run: Run, env?: Record<string, string>) {
  const file = join(run.folder, "clock-offset");
  const setOffset = (ms: number) => {
    writeFileSync(`${file}.new`, String(ms));
    renameSync(`${file}.new`, file);
  };
  setOffset(0);
  const trial = await startTrial(run, { env: { ...env, NODE_OPTIONS: `--import=${PRELOAD}`, DRILL_CLOCK_FILE: file } });
  const { server, receiver } = trial;

  const steps = run.scaled(OFFSET_HOURS.length);
  for (let step = 0; step < steps; step++) {
    const hours = OFFSET_HOURS[step % OFFSET_HOURS.length] as number;
    const offset = hours * HOUR_MS;
    setOffset(offset);
    await until(
      "a delivery signed at the new time",
      () => Math.abs(receiver.seen.signedAt - Date.now() - offset) < HOUR_MS / 2,
    );
    await trial.flow(200);
    if (step % 4 === 0) {
      // A new process knows the latest time that was given out only from the database.
      await server.kill("SIGTERM");
      await server.restart();
      await trial.flow(200);
    }
  }
  await trial.finish();
  return `${steps} steps of an hour, with clean restarts while the clock was behind.`;
}

export const clockSteps: Drill = (run) => stepClock(run);

export const postgresClockSteps: Drill = async (run) =>
  stepClock(run, { INTURN_DATABASE_URL: (await startPostgres(run)).url });
