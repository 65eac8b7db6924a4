import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { Webhook } from "standardwebhooks";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startProgram } from "../cli/run-cli.js";
import { codeBlocks } from "../client/user-project.js";
import { freePort } from "../support/ports.js";
import { startSink } from "../support/sink.js";

const readJson = (path: string) => JSON.parse(readFileSync(path, "utf8"));
const manifest = readJson("package.json");
const scratch = mkdtempSync(join(tmpdir(), "inturn-package-"));
const tarball = join(scratch, `${manifest.name}-${manifest.version}.tgz`);

function run(cwd: string, program: string, ...args: string[]) {
  const env = { ...process.env, npm_config_better_sqlite3_local_prebuilds: scratch };
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, env, encoding: "utf8" });
  expect(status, `${program} ${args.join(" ")}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

/** better-sqlite3's install script takes this in place of a download, or of minutes of compiling at each install. */
function offerPrebuiltSqlite() {
  const { version } = readJson("node_modules/better-sqlite3/package.json");
  const name = `better-sqlite3-v${version}-node-v${process.versions.modules}-${process.platform}-${process.arch}.tar.gz`;
  run("node_modules/better-sqlite3", "tar", "-czf", join(scratch, name), "build/Release/better_sqlite3.node");
}

let packed: string[];

beforeAll(() => {
  offerPrebuiltSqlite();
  run(".", "npm", "pack", "--pack-destination", scratch);
  packed = run(".", "tar", "-tzf", tarball)
    .trim()
    .split("\n")
    .map((path) => path.replace("package/", ""));
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

test("publint finds nothing", () => {
  run(".", "node_modules/.bin/publint", "run", tarball, "--strict");
});

test("the tarball holds no file without a source", () => {
  const sourceOf = (path: string) => path.replace(/^dist\/(.*?)\.(js|d\.ts)$/, "src/$1.ts");
  const others = packed.filter((path) => !path.startsWith("dist/console/") && !existsSync(sourceOf(path)));
  expect(others).toEqual([]);
  const outsideDist = packed.filter((path) => !/^dist\/(console\/|.*\.(js|d\.ts)$)/.test(path));
  expect(outsideDist.sort()).toEqual(["CHANGELOG.md", "LICENSE", "README.md", "package.json"]);
});

test("the dependencies are the packages that the built code imports", () => {
  const imported = packed
    .filter((path) => /^dist\/(?!console\/).*\.js$/.test(path))
    .flatMap((path) => [
      ...readFileSync(path, "utf8").matchAll(/(?:\bfrom |import\()"((?:@[\w-]+\/)?[\w-][\w.-]*)[/"]/g),
    ])
    .map(([, name]) => name);
  const declared = Object.keys(manifest.dependencies).filter((name) => !name.startsWith("@types/"));
  expect(new Set(imported)).toEqual(new Set(declared));
});

test.each(["package-lock.json", "bench/baselines/package-lock.json"])("%s names no registry", (path) => {
  expect(Object.values<{ resolved?: string }>(readJson(path).packages).filter((one) => one.resolved)).toEqual([]);
});

describe.each([
  ["a tarball", `file:${tarball}`],
  ["the last commit's git URL", `git+${pathToFileURL(resolve("."))}`],
])("installed from %s", (_, source) => {
  const cwd = mkdtempSync(join(scratch, "project-"));

  beforeAll(() => {
    const approvals = JSON.parse(codeBlocks("README.md", "json")[0].replace(/file:[^"]+/, source));
    const devDependencies = { "@types/node": manifest.devDependencies["@types/node"] };
    writeFileSync(join(cwd, "package.json"), JSON.stringify({ type: "module", devDependencies, ...approvals }));
    run(cwd, "npm", "install", "--prefer-offline", "--strict-allow-scripts", source);
  });

  test("the command serves the console, and delivers a signed event", async () => {
    const sink = await startSink();
    const inturn = join(cwd, "node_modules/.bin/inturn");
    const env = { INTURN_PORT: String(await freePort()) };
    const url = `http://127.0.0.1:${env.INTURN_PORT}/`;
    const secret = await startProgram(inturn, ["dev", "--forward-to", sink.url], { cwd, env }).prints(/(whsec_\S+)\n/);

    const page = await fetch(url);
    const [, script] = /<script [^>]*src="(.+?)"/.exec(await page.text())!;
    expect((await fetch(new URL(script, page.url))).headers.get("content-type")).toContain("javascript");

    const sending = startProgram(inturn, ["send", "order.paid", '{"total":42}'], { cwd, env });
    expect(await sending.ended).toMatchObject({ code: 0 });
    const { text, headers } = await sink.next();
    expect(new Webhook(secret).verify(text, headers)).toMatchObject({ type: "order.paid", data: { total: 42 } });
  });

  test("each entry imports, with types that check", () => {
    const compilerOptions = { strict: true, module: "nodenext", target: "es2023", types: ["node"] };
    writeFileSync(join(cwd, "tsconfig.json"), JSON.stringify({ compilerOptions }));
    writeFileSync(join(cwd, "main.ts"), readFileSync("test/package/entries.fixture.ts"));
    run(cwd, resolve("node_modules/.bin/tsc"));
    expect(run(cwd, process.execPath, "main.js")).toBe("function,function,function,function\n");
  });
});
