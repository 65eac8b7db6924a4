import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Command } from "commander";
import { portOption, withLocalServer } from "../local/local-server.js";
import { print } from "../terminal.js";

export const demoCommand = new Command("demo")
  .summary("look around a throw-away server with sample traffic")
  .description(
    "Run a throw-away server with a healthy, a flaky and a dead receiver, a day of history and a flow of sample events.",
  )
  .addOption(portOption())
  .action(async ({ port }: { port: number }) => {
    const { startSampleReceivers } = await import("../demo/sample-receivers.js");
    const { loadSamples, publishSamples } = await import("../demo/sample-traffic.js");
    const { DemoClock } = await import("../demo/demo-clock.js");
    const clock = new DemoClock();
    const dataDir = await mkdtemp(join(tmpdir(), "inturn-demo-"));
    const receivers = await startSampleReceivers();
    try {
      await withLocalServer({ port, dataDir, clock, retrySchedule: "1s,2s,3s,5s,10s" }, async (server) => {
        await loadSamples(server.client, receivers.url, clock);
        print(
          `Open the console: ${await server.newConsoleLink()}`,
          `The link works once. For another: inturn console --server ${server.url} --data-dir ${dataDir}`,
          "Ctrl-C stops the demo, and deletes its data.",
        );
        await publishSamples(server.client, server.signal);
      });
    } finally {
      receivers.close();
      await rm(dataDir, { recursive: true, force: true });
    }
  });
