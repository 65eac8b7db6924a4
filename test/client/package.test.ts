import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { promisify } from "node:util";
import { expect, it } from "vitest";
import { sharedServer } from "./server.js";
import { codeBlocks, compileProject } from "./user-project.js";

const server = sharedServer();

const compile = (source: string, options: object) => compileProject({ "main.mts": source }, options);

it("has types that catch mistakes, and need none of Node's", () => {
  compile(readFileSync("test/client/types.fixture.ts", "utf8"), { lib: ["es2023", "dom"], types: [], noEmit: true });
});

it("loads no package and no Node module, so that it runs in browsers", () => {
  const files = new Set([resolve("dist/client/index.js")]);
  for (const file of files) {
    for (const [, specifier] of readFileSync(file, "utf8").matchAll(/^(?:import|export) (?:.* from )?"(.+)";$/gm)) {
      expect(specifier, file).toMatch(/^\./);
      files.add(resolve(dirname(file), specifier!));
    }
  }
  expect(files).toContain(resolve("dist/protocol/raw-json.js"));
});

it("compiles and runs the examples of docs/client.md, which print what their comments say", async () => {
  const source = codeBlocks("docs/client.md", "ts").join("\n");
  const cwd = compile(source, { types: ["node"], typeRoots: [resolve("node_modules/@types")], skipLibCheck: true });
  const env = { INTURN_URL: server.url, INTURN_API_KEY: server.key };
  const { stdout } = await promisify(execFile)(process.execPath, ["main.mjs"], { cwd, env });
  const promised = [...source.matchAll(/console\.log\(.*\/\/ (.*)/g)].map(([, line]) => line);
  expect(stdout.trimEnd().split("\n")).toEqual(promised);
});
