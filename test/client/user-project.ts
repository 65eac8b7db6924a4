import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { expect, onTestFinished } from "vitest";

/** A folder for one test, with these files and with the package installed. */
export function userProject(files: Record<string, string | Buffer> = {}) {
  const folder = mkdtempSync(join(tmpdir(), "inturn-user-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  mkdirSync(join(folder, "node_modules"));
  symlinkSync(resolve("."), join(folder, "node_modules/inturn"));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

/** Compiles these files strictly in such a folder, and gives the folder. `install` may add packages to it. */
export function compileProject(files: Record<string, string>, options: object, install = (_folder: string) => {}) {
  const compilerOptions = { strict: true, module: "nodenext", target: "es2023", ...options };
  const cwd = userProject({ ...files, "tsconfig.json": JSON.stringify({ compilerOptions }) });
  install(cwd);
  const { stdout, status } = spawnSync(resolve("node_modules/.bin/tsc"), { cwd, encoding: "utf8" });
  expect({ stdout, status }).toEqual({ stdout: "", status: 0 });
  return cwd;
}

export function codeBlocks(page: string, language: string) {
  const blocks = readFileSync(page, "utf8").matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "gms"));
  return [...blocks].map(([, code]) => code!);
}
