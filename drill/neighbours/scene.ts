import { setTimeout as sleep } from "node:timers/promises";
import { inParallel } from "../../bench/concurrency.js";
import type { startServerProcess } from "../../test/support/server-process.js";
import { type Run, until } from "../drill.js";
import type { Stamp, Stream } from "../ledger.js";
import { type ReceiverOptions, startReceiver } from "../receiver.js";

/** What a noisy org works with. */
export interface Scene {
  run: Run;
  server: Awaited<ReturnType<typeof startServerProcess>>;
  /** Undefined on SQLite. */
  databaseUrl: string | undefined;
}

/** Sets its org up, and gives the noise, during which the quiet org is timed. Nothing if the store has no such case. */
export type Noise = (scene: Scene) => Promise<(() => Promise<unknown>) | undefined>;

export const NOISY_TYPE = "noisy.tick";

/** An org whose events are all in the ledger, so that the drill fails if any is lost or overtaken. */
export async function createNoisyOrg({ run, server }: Scene, uid = "noisy") {
  await server.api.put(`/v1/orgs/${uid}`, { name: uid, allow_private: true });
  const operator = server.api.as({ org: uid });
  const { key } = await operator.post("/v1/keys", { name: uid, role: "admin", scopes: ["webhooks:manage"] });
  const stream: Stream = [];
  return {
    uid,
    key: key as string,
    operator,
    own: operator.as({ key }),
    stream,
    /** Gives the paths of new webhooks that are due every event. Repeats are their own doing, and are not counted. */
    async addWebhooks(count: number, receiving: ReceiverOptions = {}, settings = {}) {
      const { url } = await startReceiver(run, receiving);
      const paths: string[] = [];
      await inParallel(count, 16, async () => {
        const fields = { url: `${url}/${run.ledger.addWebhook(stream, true)}`, events: [NOISY_TYPE], ...settings };
        paths.push(`/v1/webhooks/${(await operator.post("/v1/webhooks", fields)).id}`);
      });
      return paths;
    },
    async publish(count: number, filler = "") {
      const most = Math.min(1000, Math.floor(16_000_000 / (filler.length + 100)));
      for (let left = count; left > 0; left -= most) {
        const events = Array.from({ length: Math.min(left, most) }, (_, at) => ({
          type: NOISY_TYPE,
          data: { n: stream.length + at, filler },
        }));
        run.ledger.acknowledge(stream, (await operator.post("/v1/events/batch", { events })).data as Stamp[]);
      }
    },
  };
}

export function drained({ ledger }: Run) {
  return until(
    "the noisy org's deliveries",
    () => ledger.isDrained,
    () => ledger.delivered,
  );
}

/** Starts a call so many times a second without waiting for answers, and resolves once all have ended. */
export async function keepCalling(seconds: number, perSecond: number, call: (turn: number) => Promise<unknown>) {
  const calls: Promise<unknown>[] = [];
  for (let turn = 0; turn < seconds * perSecond; turn++, await sleep(1000 / perSecond)) calls.push(call(turn));
  await Promise.all(calls);
}
