import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { expect, inject } from "vitest";

export const readJson = (path: string) => JSON.parse(readFileSync(path, "utf8"));
export const manifest = readJson("package.json");
export const tarballOf = (name: string) => resolve(`packages/${name}-${manifest.version}.tgz`);

export function run(cwd: string, program: string, ...args: string[]) {
  const env = { ...process.env, npm_config_better_sqlite3_local_prebuilds: inject("scratch") };
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, env, encoding: "utf8" });
  expect(status, `${program} ${args.join(" ")}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

/** A project outside the checkout, with these installed. */
export function projectWith(sources: string[], fields = {}) {
  const cwd = mkdtempSync(join(inject("scratch"), "project-"));
  writeFileSync(join(cwd, "package.json"), JSON.stringify({ type: "module", ...fields }));
  run(cwd, "npm", "install", "--prefer-offline", "--strict-allow-scripts", "--engine-strict", ...sources);
  return cwd;
}

/** Compiles a fixture in a project, checking the packages' own declarations too, and gives what it prints. */
export function compileAndRun(cwd: string, fixture: string) {
  const compilerOptions = { strict: true, module: "nodenext", target: "es2023", types: ["node"] };
  writeFileSync(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions }));
  writeFileSync(join(cwd, "main.ts"), readFileSync(fixture));
  run(cwd, resolve("node_modules/.bin/tsc"));
  return run(cwd, process.execPath, "main.js");
}

export const NODE_TYPES = { devDependencies: { "@types/node": manifest.devDependencies["@types/node"] } };
