import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Server } from "../contenders/server.js";
import { formatNumber } from "../report/markdown.js";
import { Table } from "../report/table.js";
import { Events } from "../traffic/events.js";
import { sendLoad } from "../traffic/load.js";
import { startSink } from "../traffic/sink.js";
import type { Scenario } from "../trial.js";
import { A } from "../workloads.js";

const SECONDS = "Seconds";
const PUBLISHING = "Seconds to publish";
const RATIO = "Times as long";

export const importing: Scenario = async (trial) => {
  const [orgs, webhooks] = [trial.scaled(3000), trial.scaled(10_000)];
  const table = new Table(
    `Importing ${formatNumber(orgs)} orgs with ${formatNumber(webhooks)} webhooks`,
    `\`inturn import FILE\` into an empty store, from the command's start, then the same file again. Beside it, as many events are published to a warm server, one in each request, from ${A.publishers} connections and to no webhook. Each is timed once.`,
  );
  const sink = await startSink();
  trial.atEnd(sink.close);
  const lines = [
    ...Array.from({ length: orgs }, (_, n) => ({
      kind: "org",
      uid: `org-${n}`,
      name: `Org ${n}`,
      allow_private: true,
    })),
    ...Array.from({ length: webhooks }, (_, n) => ({
      kind: "webhook",
      org: `org-${n % orgs}`,
      uid: `webhook-${n}`,
      url: `${sink.url}/${n}`,
      events: ["*"],
      secret: `the-old-senders-secret-${n}`,
    })),
  ];
  const file = join(trial.folder(), "customers.jsonl");
  writeFileSync(file, lines.map((line) => JSON.stringify(line)).join("\n"));

  for (const store of trial.stores) {
    const server = await Server.open(trial, store);
    for (const column of [SECONDS, "Seconds again"]) {
      const startedAt = performance.now();
      await server.runCommand("import", file);
      table.add(store.label, { [column]: (performance.now() - startedAt) / 1000 });
    }
    const stats = await server.call<{ webhooks: { active: number } }>(
      "GET",
      "/v1/stats?all_orgs=true",
      undefined,
      null,
    );
    if (stats.webhooks.active !== webhooks) throw new Error(`${stats.webhooks.active} of ${webhooks} webhooks exist.`);
    const events = new Events(A);
    const request = (n: number) => events.requestFrom(n, server.key);
    const publish = () => sendLoad({ port: server.port, connections: A.publishers, count: webhooks, request });
    await publish();
    const { startedAt, endedAt } = await publish();
    await server.stop();
    table.add(store.label, { [PUBLISHING]: (endedAt - startedAt) / 1000 });
    table.addRatio(store.label, SECONDS, table.value(store.label, PUBLISHING), RATIO);
    table.require(store.label, RATIO, { atMost: 3 });
  }
  return [table];
};
