import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, test } from "vitest";
import { MAIN, startProgram } from "../cli/run-cli.js";
import { codeBlocks, userProject } from "../client/user-project.js";
import { freePort } from "../support/ports.js";
import { programs } from "../support/programs.js";
import { startSink } from "../support/sink.js";

test.runIf(programs.curl)("the README's tour works, step by step", async () => {
  const app = await startSink();
  const [serverPort, receiverPort] = [await freePort(), await freePort()];
  const cwd = userProject();
  writeFileSync(join(cwd, "inturn"), `#!/bin/sh\nexec "${process.execPath}" "${MAIN}" "$@"\n`, { mode: 0o755 });
  cpSync("examples", join(cwd, "examples"), { recursive: true });
  const env = { PATH: cwd + delimiter + process.env.PATH, INTURN_PORT: String(serverPort) };
  const places = { "http://localhost:3000": app.url, 7117: serverPort, 3001: receiverPort };
  const shell = (script: string) => {
    const local = script.replaceAll(/http:\/\/localhost:3000|\b(7117|3001)\b/g, (place) => places[place]);
    return startProgram("sh", ["-ec", local], { cwd, env });
  };
  const [dev, send, curls, receive, ...others] = codeBlocks("README.md", "sh").filter((one) => !one.startsWith("npm "));
  expect(others).toEqual([]);

  await shell(`exec ${dev}`).prints(/curl/);
  expect(await shell(send).ended).toMatchObject({ code: 0 });
  expect((await app.next()).body).toMatchObject({ type: "order.placed", object: { id: "42" } });
  const { stdout } = await shell(curls).ended;
  const [secret] = /whsec_[^"]+/.exec(stdout)!;
  await shell(`exec env ${receive.replace("whsec_…", secret)}`).prints(/Ship order 42/);
});

test("the README shows the example receiver as it is", () => {
  const example = readFileSync("examples/receiver.mjs", "utf8").replace(/^\/\/.*\n/, "");
  expect(codeBlocks("README.md", "js")).toEqual([example]);
});
