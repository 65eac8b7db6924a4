import { chmodSync } from "node:fs";
import { delimiter, join } from "node:path";
import { expect, it } from "vitest";
import { localHttp } from "../client/local-http.js";
import { codeBlocks, userProject } from "../client/user-project.js";
import { freePort } from "../support/ports.js";
import { MAIN, startProgram } from "./run-cli.js";

/** The commands that run until stopped, and what each prints when it is ready. */
const READY = {
  "inturn dev": /curl/,
  "inturn listen": /Forwarding/,
  "inturn demo": /Open the console/,
  "--follow": /Following/,
};

it("runs every example of docs/cli.md, beside the server of the first", async () => {
  const app = await localHttp();
  const cwd = userProject({ inturn: `#!/bin/sh\nexec "${process.execPath}" "${MAIN}" "$@"\n` });
  chmodSync(join(cwd, "inturn"), 0o755);
  const env = { PATH: cwd + delimiter + process.env.PATH, INTURN_PORT: String(await freePort()) };
  const blocks = codeBlocks("docs/cli.md", "sh");
  expect(blocks[0]).toContain("inturn dev");

  for (const block of blocks) {
    const script = block.replaceAll(/http:\/\/localhost:3000|https:\/\/example\.com/g, app.url);
    const ready = Object.entries(READY).find(([command]) => script.includes(command))?.[1];
    if (ready) {
      const ownPort = script.includes("demo") && { INTURN_PORT: "0" };
      const running = startProgram("sh", ["-c", `exec ${script}`], { cwd, env: { ...env, ...ownPort } });
      await running.prints(ready);
      if (block !== blocks[0]) expect((await running.stop()).code, block).toBe(0);
    } else {
      const { code, stderr } = await startProgram("sh", ["-ec", script], { cwd, env }).ended;
      expect(code, block + stderr).toBe(0);
    }
  }
}, 120_000);
