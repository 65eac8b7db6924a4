import { describe, test } from "vitest";
import { hasPostgres } from "../support/postgres.js";
import { connect, range, startServers, startWitness } from "./support.js";

describe.skipIf(!hasPostgres)("under another program's snapshot", () => {
  test("counters stay right while the eras of their rows go forward and back", async (context) => {
    const { url, servers } = await startServers(context, 1);
    const [{ api }] = servers;
    const witness = await startWitness(context);
    await api.post("/v1/webhooks", { url: witness.url, events: ["*"] });
    const [reader, db] = [await connect(context, url), await connect(context, url)];
    await reader.query("begin isolation level repeatable read; select from inturn.orgs");

    for (const n of range(12)) {
      // The next publish sets the era by the clock again, which leaves old versions on both sides of the visible one.
      const era = n % 2 ? n : 2 ** 40 + n;
      await db.query(`update inturn.orgs set era = ${era}; update inturn.queues set era = ${era}`);
      await api.post("/v1/events", { type: "tick", data: n });
      const { rows } = await db.query("select era from inturn.orgs union all select era from inturn.queues");
      context.expect(rows.map((row) => Number(row.era) === era)).toEqual([false, false]);
    }

    await context.expect.poll(() => witness.firstArrivals("/")).toEqual(range(12));
    context.expect(witness.arrivals.map(({ body }) => body.sequence)).toEqual(range(12).map((n) => n + 1));
  });
});
