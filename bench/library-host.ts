// An application that embeds Inturn. It mounts the API, and publishes a run of events by itself when asked to.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { createInturn } from "#dist/server/index";
import { settingsFromEnvironment } from "#dist/server/setting-names";
import { inParallel } from "./concurrency.js";
import type { Workload } from "./flow.js";
import { Events } from "./traffic/events.js";

const inturn = createInturn(settingsFromEnvironment(process.env));

async function publishRun({ workload, first, count }: { workload: Workload; first: number; count: number }) {
  const events = new Events(workload);
  const fields = JSON.parse(events.dataOf(first));
  await inParallel(count, workload.publishers, (index) => {
    const n = first + index;
    const object = { type: "invoice", id: events.objectIdOf(n) };
    return inturn.publish({ type: events.typeOf(n), object, data: { ...fields, n } });
  });
}

await inturn.start();
createServer((request, response) => {
  if (request.url !== "/publish-run") return inturn.handler(request, response);
  json(request)
    .then((run) => publishRun(run as Parameters<typeof publishRun>[0]))
    .then(
      () => response.end(),
      (error) => response.writeHead(500).end(String(error)),
    );
}).listen(Number(process.env.INTURN_PORT), "127.0.0.1");
process.on("SIGTERM", () => inturn.stop().then(() => process.exit()));
