import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { residentMegabytes } from "../../bench/system/processes.js";
import { query } from "../../test/support/postgres.js";
import { startServerProcess } from "../../test/support/server-process.js";
import type { Drill, Run } from "../drill.js";
import * as calls from "../neighbours/calls.js";
import * as computing from "../neighbours/computing.js";
import * as publishing from "../neighbours/publishing.js";
import type { QuietReport } from "../neighbours/quiet-org.js";
import type { Noise } from "../neighbours/scene.js";
import { startPostgres } from "../postgres.js";

const NOISES: Record<string, Noise> = { none: async () => async () => {}, ...publishing, ...calls, ...computing };

const MOST_RESIDENT_MB = 300;
const MOST_P99_MS = 250;
/** A job is several steps, with a publish and a delivery after them. */
const MOST_JOB_MS = 1000;
/** Fewer calls than this time allows would make a p99 mean little. */
const SHORTEST_MS = 3000;

async function timeQuietOrg(run: Run, url: string, makeNoise: () => Promise<unknown>): Promise<QuietReport> {
  const quiet = fork(new URL("../neighbours/quiet-org.ts", import.meta.url), [url]);
  run.defer(() => quiet.kill());
  const failed = once(quiet, "exit").then(() => Promise.reject(new Error("The quiet org was refused or not served.")));
  const next = async () => (await Promise.race([once(quiet, "message"), failed]))[0];
  await next();
  await Promise.race([Promise.all([makeNoise(), sleep(SHORTEST_MS)]), failed]);
  quiet.send("over");
  return next();
}

/** Runs one noise on a new server, prints what the quiet org saw, and gives what was over its limit. */
async function endure(parent: Run, name: string, databaseUrl: string | undefined): Promise<string[]> {
  const endings: (() => unknown)[] = [];
  const end = async () => {
    while (endings.length > 0) await endings.pop()?.();
  };
  parent.defer(end);
  const run = { ...parent, defer: (step: () => unknown) => void endings.push(step) };
  const server = await startServerProcess({
    INTURN_DATABASE_URL: databaseUrl,
    NODE_OPTIONS: "--max-old-space-size=256",
  });
  run.defer(() => server.stop().then(() => appendFileSync(join(run.folder, "server.log"), server.output())));
  try {
    const makeNoise = await NOISES[name]?.({ run, server, databaseUrl });
    if (!makeNoise) return [];
    const report = await timeQuietOrg(run, server.url, makeNoise);
    const megabytes = Math.round(residentMegabytes(server.child.pid as number, "peak"));
    const figures = Object.entries(report).sort();
    const label = `${name} on ${databaseUrl ? "PostgreSQL" : "SQLite"}`;
    console.log(`  ${label}: ${figures.map(([kind, ms]) => `${kind} ${ms}`).join(", ")}; ${megabytes} MB`);
    return [
      ...figures.filter(([kind, ms]) => ms > (kind === "jobs" ? MOST_JOB_MS : MOST_P99_MS)).map(([kind]) => kind),
      ...(megabytes < MOST_RESIDENT_MB ? [] : ["memory"]),
      ...(server.output().includes('"level":"error"') ? ["errors"] : []),
    ].map((what) => `${what} in ${label}`);
  } finally {
    await end();
  }
}

/** `NOISES=wideBatch,lockedOrg` picks some. */
export const neighbours: Drill = async (run) => {
  const names = process.env.NOISES?.split(",") ?? Object.keys(NOISES);
  const unknown = names.find((name) => !Object.hasOwn(NOISES, name));
  assert(!unknown, `NOISES has ${unknown}. Choose from ${Object.keys(NOISES).join(", ")}.`);
  const cluster = await startPostgres(run);
  const over: string[] = [];
  console.log("  The quiet org's p99 in ms, and the server's peak memory:");
  for (const name of names) {
    over.push(...(await endure(run, name, undefined)));
    await query(cluster.url, "drop schema if exists inturn cascade");
    over.push(...(await endure(run, name, cluster.url)));
  }
  assert(over.length === 0, `Over the limit: ${over.join("; ")}.`);
  return `${names.length} scenes left the quiet org under ${MOST_P99_MS} ms.`;
};
