import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { Webhook } from "standardwebhooks";
import { beforeAll, describe, expect, test } from "vitest";
import { startProgram } from "../cli/run-cli.js";
import { codeBlocks } from "../client/user-project.js";
import { freePort } from "../support/ports.js";
import { startSink } from "../support/sink.js";
import { compileAndRun, manifest, NODE_TYPES, projectWith, readJson, run, tarballOf } from "./npm.js";

const tarball = tarballOf("inturn");
const packed = run(".", "tar", "-tzf", tarball)
  .trim()
  .split("\n")
  .map((path) => path.replace("package/", ""));
/** Fastify's own dependency, held at the last release whose `cookie` runs on Node 20. */
const HELD_BACK = ["light-my-request"];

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
      ...readFileSync(path, "utf8").matchAll(
        /(?:\bfrom |import\(|import\.meta\.url\)\()"((?:@[\w-]+\/)?[\w-][\w.-]*)[/"]/g,
      ),
    ])
    .map(([, name]) => name);
  const declared = Object.keys(manifest.dependencies).filter((name) => !name.startsWith("@types/"));
  expect(new Set([...imported, ...HELD_BACK])).toEqual(new Set(declared));
});

test.each(["package-lock.json", "bench/baselines/package-lock.json"])("%s names no registry", (path) => {
  expect(
    Object.values<{ resolved?: string; link?: true }>(readJson(path).packages).filter(
      (one) => one.resolved && !one.link,
    ),
  ).toEqual([]);
});

describe.each([
  ["a tarball", `file:${tarball}`],
  ["the last commit's git URL", `git+${pathToFileURL(resolve("."))}`],
])("installed from %s", (_, source) => {
  let cwd: string;

  beforeAll(() => {
    const approvals = JSON.parse(codeBlocks("README.md", "json")[0].replace(/file:[^"]+/, source));
    cwd = projectWith([source], { ...NODE_TYPES, ...approvals });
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
    expect(compileAndRun(cwd, "test/package/entries.fixture.ts")).toBe("function,function,function,function\n");
  });
});
