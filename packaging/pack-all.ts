// Writes the tarballs of `inturn` and of its two light packages into packages/.
import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { assemble, type LightPackage } from "./light-package.js";

const LIGHT_PACKAGES: LightPackage[] = [
  {
    name: "inturn-client",
    description: "The typed client of Inturn's API. It has no dependencies, and needs only fetch.",
    entries: { ".": "./client" },
  },
  {
    name: "inturn-receiver",
    description: "Receives webhooks from Inturn or any sender of Standard Webhooks: verifies, stores and retries them.",
    entries: { ".": "./receiver", "./verify": "./verify" },
    optionalPeers: ["better-sqlite3", "pg"],
  },
];

const destination = resolve("packages");
const pack = (cwd: string) =>
  execFileSync("npm", ["pack", "--loglevel=warn", "--pack-destination", destination], { cwd, stdio: "inherit" });

rmSync(destination, { recursive: true, force: true });
mkdirSync(destination);
// This also builds dist/ afresh, which the others are cut from.
pack(".");
for (const light of LIGHT_PACKAGES) {
  const folder = mkdtempSync(join(tmpdir(), `${light.name}-`));
  try {
    assemble(light, folder);
    pack(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}
