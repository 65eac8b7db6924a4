import { join } from "node:path";
import Database from "better-sqlite3";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { bulkInsert, bulkUpdate } from "#dist/store/bulk";
import { BulkWriter, UNFILED_TABLE } from "#dist/store/sqlite/bulk-writer";
import { eventually, range, sequences } from "../delivery/engine-support.js";
import { startServerProcess } from "../support/server-process.js";
import { startSink } from "../support/sink.js";

const insert = bulkInsert("deliveries", ["webhook_id", "id", "position", "sequence"]);
const update = bulkUpdate("deliveries", ["webhook_id", "id"], ["position", "log"]);

function openWriter() {
  const database = new Database(":memory:").exec(`${UNFILED_TABLE}
    create table deliveries (webhook_id, id, position, sequence, log, primary key (webhook_id, id));
    create table events (created_at); create table meta (feed_floor)`);
  const rows = () => database.prepare("select * from deliveries order by webhook_id, id").all();
  return { writer: new BulkWriter((text) => database.prepare(text)), rows };
}

test("rows that are filed later, whole or in slices, end as if they were written at once", () => {
  const change = fc.record({ row: fc.nat(), position: fc.nat(), log: fc.option(fc.string({ unit: "grapheme" })) });
  const step = fc.record({ added: fc.integer({ min: 1, max: 60 }), changes: fc.array(change, { maxLength: 30 }) });
  const keyOf = (row: number) => ({ webhook_id: row % 12, id: Math.floor(row / 12) });
  fc.assert(
    fc.property(fc.array(step, { maxLength: 12 }), (steps) => {
      const [atOnce, later] = [openWriter(), openWriter()];
      let count = 0;
      for (const { added, changes } of steps) {
        const inserts = insert(range(added, count).map((row) => ({ ...keyOf(row), position: row, sequence: row + 7 })));
        count += added;
        const updates = update(changes.map(({ row, ...fields }) => ({ ...keyOf(row % count), ...fields })));
        for (const bulk of [inserts, updates]) {
          atOnce.writer.write([bulk], []);
          later.writer.write([], [bulk]);
        }
      }
      later.writer.file();
      expect(later.rows()).toEqual(atOnce.rows());
      expect(later.writer.hasUnfiled()).toBe(false);
    }),
    { seed: 9, numRuns: 60 },
  );
});

test("successes that a crash leaves unfiled are in the log afterwards, and are not sent again", async () => {
  const [server, sink] = [await startServerProcess(), await startSink()];
  onTestFinished(server.stop);
  const { id } = await server.api.post("/v1/webhooks", { url: sink.url, events: ["*"] });
  // Asking the server would make it file.
  const database = new Database(join(server.dataDir, "inturn.db"), { readonly: true });
  const read = (text: string) => database.prepare(text).pluck().get();
  for (const data of range(3)) {
    await server.api.post("/v1/events", { type: "tick", data });
    await eventually(() => expect(read("select backlog from queues")).toBe(0));
  }
  await server.kill();
  expect(read("select count(*) from unfiled where statement like 'update deliveries%'")).toBeGreaterThan(0);
  database.close();

  await server.restart();
  await server.api.post("/v1/events", { type: "tick", data: 4 });
  expect(sequences(await sink.take(4))).toEqual(range(4));
  const { data: log } = await server.api.get(`/v1/webhooks/${id}/deliveries`);
  expect(log.slice(1).map(({ status, attempts }) => [status, attempts.length])).toEqual(
    range(3).map(() => ["succeeded", 1]),
  );
});
