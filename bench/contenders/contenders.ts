import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { startProgram } from "../system/program.js";
import type { Trial } from "../trial.js";
import { openFolder, openPostgres, openRedis, type Storage } from "./storage.js";

export interface Contender {
  /** As in `--contenders`. */
  name: string;
  label: string;
  /** Baselines promise no order. The bare loop keeps it, but stores nothing. */
  kind: "inturn" | "baseline" | "bare";
  /** Arguments to `node`. Every contender reads the same settings and answers the same calls. */
  args: string[];
  openStorage(trial: Trial): Promise<Storage>;
}

export const pathFromRoot = (path: string) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

export const INTURN_COMMAND = pathFromRoot("dist/cli/main.js");
const BASELINES = pathFromRoot("bench/baselines");

const serve = [INTURN_COMMAND, "serve"];
const built = (name: string) => [`${BASELINES}/dist/${name}.js`];

export const SQLITE: Contender = {
  name: "sqlite",
  label: "Inturn, SQLite",
  kind: "inturn",
  args: serve,
  openStorage: openFolder,
};
export const POSTGRES: Contender = {
  name: "postgres",
  label: "Inturn, PostgreSQL",
  kind: "inturn",
  args: serve,
  openStorage: openPostgres,
};
export const BARE_LOOP: Contender = {
  name: "bare",
  label: "Bare loop",
  kind: "bare",
  args: built("bare-loop"),
  openStorage: openFolder,
};

export const UNDICI_LOOP: Contender = {
  ...BARE_LOOP,
  name: "undici",
  label: "undici loop",
  args: built("undici-loop"),
};

export const CONTENDERS: Contender[] = [
  SQLITE,
  POSTGRES,
  { name: "bullmq", label: "BullMQ", kind: "baseline", args: built("bullmq"), openStorage: openRedis },
  { name: "graphile", label: "graphile-worker", kind: "baseline", args: built("graphile"), openStorage: openPostgres },
  BARE_LOOP,
];

/** They are compiled like the product, because a TypeScript loader would cost them time and memory. */
export async function buildBaselines() {
  if (!existsSync(`${BASELINES}/node_modules`)) await startProgram("npm", ["ci", "--prefix", BASELINES]).succeeded();
  await startProgram(pathFromRoot("node_modules/.bin/tsc"), ["-p", BASELINES]).succeeded();
}
