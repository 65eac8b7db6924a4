import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

/** better-sqlite3's install script takes this in place of a download, or of minutes of compiling at each install. */
function offerPrebuiltSqlite(folder: string) {
  const cwd = "node_modules/better-sqlite3";
  const { version } = JSON.parse(readFileSync(`${cwd}/package.json`, "utf8"));
  const name = `better-sqlite3-v${version}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`;
  execFileSync("tar", ["-czf", join(folder, name), "build/Release/better_sqlite3.node"], { cwd });
}

export default function setup(project) {
  const scratch = mkdtempSync(join(tmpdir(), "inturn-package-"));
  offerPrebuiltSqlite(scratch);
  execFileSync("npm", ["run", "pack:all"], { stdio: "inherit" });
  project.provide("scratch", scratch);
  return () => rmSync(scratch, { recursive: true, force: true });
}
