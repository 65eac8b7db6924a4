import { describe, expect, onTestFinished, test } from "vitest";
import { createDatabase, query } from "../support/postgres.js";
import { startServerProcess } from "../support/server-process.js";
import { type Received, startSink } from "../support/sink.js";
import { STORES } from "../support/test-server.js";
import { ascending, eventually, range, sequences } from "./engine-support.js";

const CRASHES = Number(process.env.CRASHES ?? 3);
const MAX_IN_FLIGHT = 8;
const OBJECTS = 12;

const firstArrivals = (requests: Received[]) => [...new Set(sequences(requests))];

describe.each(STORES)("on %s", (store) => {
  test(
    "SIGKILL under load loses nothing, keeps order and repeats little; SIGTERM repeats nothing",
    async () => {
      const databaseUrl = store === "postgres" ? await createDatabase() : undefined;
      const server = await startServerProcess({
        INTURN_DATABASE_URL: databaseUrl,
        INTURN_RETRY_SCHEDULE: "5ms,5ms,5ms",
      });
      onTestFinished(server.stop);
      const hooks = await Promise.all(
        Object.entries({ strict: 100, per_object: 100 + MAX_IN_FLIGHT }).map(async ([ordering, mostRepeats]) => {
          const taken: Received[] = [];
          const sink = await startSink((request) => {
            if (request.body.sequence % 170 === 0 && request.headers["x-kb-attempt"] === "1") return 500;
            taken.push(request);
            return 204;
          });
          const settings = { url: sink.url, events: ["*"], ordering, max_in_flight: MAX_IN_FLIGHT };
          const { id } = await server.api.post("/v1/webhooks", settings);
          return { id, ordering, mostRepeats, taken, repeats: 0 };
        }),
      );

      const acknowledged: string[] = [];
      async function publishUntilDown() {
        const events = range(OBJECTS).map((id) => ({ type: "tick", data: {}, object: { type: "card", id } }));
        for (let batch = 0; batch < 20; batch++) {
          const answer = await server.api.post("/v1/events/batch", { events }).catch(() => undefined);
          if (!answer) return;
          acknowledged.push(...answer.data.map((event) => event.id));
        }
      }

      for (const [round, signal] of [...Array(CRASHES).fill("SIGKILL"), "SIGTERM"].entries()) {
        const goal = hooks[0]!.taken.length + 110 + ((round * 37) % 100);
        const publishers = range(3).map(publishUntilDown);
        await eventually(() => expect(hooks[0]!.taken.length).toBeGreaterThan(goal));
        expect(await server.kill(signal)).toBe(signal === "SIGTERM" ? 0 : null);
        await Promise.all(publishers);
        // Saves the wait for the dead server's lease to run out.
        if (databaseUrl && signal === "SIGKILL") await query(databaseUrl, "delete from inturn.servers");
        await server.restart();
        for (const hook of hooks) {
          await eventually(async () => expect((await server.api.get(`/v1/webhooks/${hook.id}`)).backlog).toBe(0));
          const repeats = hook.taken.length - firstArrivals(hook.taken).length;
          expect(repeats - hook.repeats).toBeLessThanOrEqual(signal === "SIGTERM" ? 0 : hook.mostRepeats);
          hook.repeats = repeats;
        }
      }

      for (const { ordering, taken } of hooks) {
        const arrived = new Set(taken.map(({ body }) => body.id));
        expect(acknowledged.filter((id) => !arrived.has(id))).toEqual([]);
        expect(ascending(firstArrivals(taken))).toEqual(range(arrived.size));
        for (const object of range(OBJECTS)) {
          const queue = taken.filter(({ body }) => ordering === "strict" || body.object.id === String(object));
          expect(firstArrivals(queue)).toEqual(ascending(firstArrivals(queue)));
        }
      }
    },
    (CRASHES + 1) * 60_000,
  );
});
