import { randomUUID } from "node:crypto";
import { join } from "node:path";
import Database from "better-sqlite3";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, vi } from "vitest";
import { FakeClock } from "../support/fake-clock.js";
import { query } from "../support/postgres.js";
import { type Received, type Reply, startSink } from "../support/sink.js";
import { openTestServer } from "../support/test-server.js";

export const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
export const LONG_AGO = "2020-01-01";

export const range = (count: number, from = 1) => Array.from({ length: count }, (_, at) => from + at);
export const sequences = (requests: Received[]) => requests.map(({ body }) => body.sequence as number);
export const ascending = (numbers: Iterable<number>) => [...numbers].sort((a, b) => a - b);

/** Waits until `check` no longer throws. */
export const eventually = <Result>(check: () => Result | Promise<Result>) =>
  vi.waitFor(check, { timeout: 30_000, interval: 4 });

/** An answer that the test gives when it chooses. */
export function heldReply() {
  let give!: (reply: Reply) => void;
  const reply = new Promise<Reply>((resolve) => {
    give = resolve;
  });
  return { reply, give };
}

/** One server on a fake clock for all tests of a `describe`. Each test works in an org of its own. */
export function shareEngine(store: string, options: object | (() => object) = {}) {
  const clock = new FakeClock();
  let server: Awaited<ReturnType<typeof openTestServer>>;
  beforeAll(async () => {
    const given = typeof options === "function" ? options() : options;
    server = await openTestServer(store, { clock, deliveryTimeout: "2m", ...given });
  });
  afterAll(() => server.stop());
  afterEach(() => expect(server.logs.splice(0).filter((line) => line.level === "error")).toEqual([]));

  async function createOrg(fields = {}) {
    const uid = randomUUID();
    await server.api.put(`/v1/orgs/${uid}`, { name: "Acme", allow_private: true, ...fields });
    onTestFinished(async () => void (await server.api.request("DELETE", `/v1/orgs/${uid}`)));
    return { uid, api: server.api.as({ org: uid }) };
  }

  /** A webhook with its own receiver. */
  async function createHook(settings = {}, answer?: Parameters<typeof startSink>[0], inOrg?) {
    const org: Awaited<ReturnType<typeof createOrg>> = inOrg ?? (await createOrg());
    const { api } = org;
    const sink = await startSink(answer);
    const { id, secret } = await api.post("/v1/webhooks", { url: sink.url, events: ["*"], ...settings });
    const path = `/v1/webhooks/${id}`;
    const hook = {
      ...{ org, api, sink, id, secret, path },
      read: () => api.get(path),
      post: (action: string, body?: unknown) => api.post(`${path}/${action}`, body),
      patch: (body: unknown) => api.patch(path, body),
      /** Publishes that many plain events, or one for each object id, or the events given. */
      async publish(what: number | (string | object)[]) {
        const events = (typeof what === "number" ? range(what).map(() => ({})) : what).map((each) => ({
          type: "tick",
          data: {},
          ...(typeof each === "string" ? { object: { type: "card", id: each } } : each),
        }));
        const published = [];
        while (events.length > 0)
          published.push(...(await api.post("/v1/events/batch", { events: events.splice(0, 1000) })).data);
        return published;
      },
      /** Oldest first. */
      log: async (filter = "") => (await api.get(`${path}/deliveries?limit=1000&${filter}`)).data.reverse(),
      statuses: async () => (await hook.log()).map((delivery) => delivery.status),
      until: (expected: object) =>
        eventually(async () => {
          const webhook = await hook.read();
          expect(webhook).toMatchObject(expected);
          return webhook;
        }),
      /** Waits until that many attempts are recorded in all, and gives the log. */
      attempted: (count: number) =>
        eventually(async () => {
          const log = await hook.log();
          expect(log.flatMap((delivery) => delivery.attempts)).toHaveLength(count);
          return log;
        }),
      /** Moves the clock from retry to retry until the webhook has failed that many times in a row. */
      async failUntil(failures: number) {
        for (let count = Math.max(1, (await hook.read()).consecutive_failures); count < failures; count++) {
          const webhook = await eventually(async () => {
            const read = await hook.read();
            expect(read.consecutive_failures).toBeGreaterThanOrEqual(count);
            return read;
          });
          if (webhook.consecutive_failures === count && webhook.next_attempt_at)
            clock.advanceTo(webhook.next_attempt_at);
        }
        return hook.until({ consecutive_failures: failures });
      },
      notices: async () => (await api.get("/v1/webhook-events?type=webhook.*&limit=1000")).data,
    };
    return hook;
  }

  /** Reads the database behind the server's back. `@` stands before a table's name. */
  async function select(text: string): Promise<any[]> {
    const { databaseUrl, dataDir } = server.settings;
    if (databaseUrl) return query(databaseUrl, text.replaceAll("@", "inturn."));
    const database = new Database(join(dataDir, "inturn.db"), { readonly: true });
    try {
      return database.prepare(text.replaceAll("@", "")).all();
    } finally {
      database.close();
    }
  }
  const count = async (from: string) => Number((await select(`select count(*) as count from ${from}`))[0].count);

  return {
    ...{ clock, createOrg, createHook, select, count },
    get server() {
      return server;
    },
    /** Sends an event through another webhook. What was due before has had its turn by the time that is recorded. */
    async passWitness() {
      const witness = await createHook();
      await witness.publish(1);
      await witness.attempted(1);
    },
    /** Moves the clock on, and waits until the default retention has dealt with all that is then too old. */
    async age(ms: number) {
      clock.advance(ms);
      const cutoff = clock.now() - 30 * DAY;
      const unswept = `@events, @meta where created_at > swept_through and created_at <= ${(cutoff - 5 * SECOND) * 1000}`;
      await eventually(async () => {
        expect(await count(unswept)).toBe(0);
        expect(await count("@due_sweeps")).toBe(0);
        expect(await count(`@kept_events where kept_from <= ${cutoff}`)).toBe(0);
      });
    },
  };
}
export type Engine = ReturnType<typeof shareEngine>;
export type Hook = Awaited<ReturnType<Engine["createHook"]>>;
