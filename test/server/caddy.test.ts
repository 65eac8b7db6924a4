import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startProgram } from "../cli/run-cli.js";
import { temporaryFolder } from "../receiver/support.js";
import { apiAt } from "../support/api.js";
import { freePort } from "../support/ports.js";
import { programs } from "../support/programs.js";
import { startTestServer } from "../support/test-server.js";

const CADDYFILE = /```caddyfile\n(.*?)```/s.exec(readFileSync("docs/deploy.md", "utf8"))![1]!;

test.skipIf(!programs.Caddy)("the manual's Caddy file serves the API, and closes idle connections first", async () => {
  const [server, port, folder] = [await startTestServer("sqlite"), await freePort(), temporaryFolder()];
  const url = `http://127.0.0.1:${port}`;
  const site = CADDYFILE.replace("hooks.example.com", url).replace("127.0.0.1:7117", new URL(server.url).host);
  const config = join(folder, "Caddyfile");
  writeFileSync(config, `{\n\tadmin off\n}\n${site.replace("{\n", "{\n\tbind 127.0.0.1\n")}`);
  const env = { HOME: folder };

  const adapted = String(execFileSync(programs.Caddy!, ["adapt", "--config", config], { env, stdio: "pipe" }));
  const caddySeconds = Number(/"idle_timeout":(\d+)/.exec(adapted)![1]) / 1e9;
  const inturnSeconds = Number((await fetch(`${server.url}/healthz`)).headers.get("keep-alive")!.split("=")[1]);
  expect(caddySeconds).toBeLessThan(inturnSeconds);

  await startProgram(programs.Caddy!, ["run", "--config", config], { env }).prints(/(serving initial configuration)/);
  const events = Array.from({ length: 15 }, () => ({ type: "large", data: "x".repeat(1_000_000) }));
  expect((await apiAt(url).post("/v1/events/batch", { events })).data).toHaveLength(15);
});
