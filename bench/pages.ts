import type { Server } from "./contenders/server.js";
import type { Table } from "./report/table.js";
import { percentile } from "./statistics.js";
import type { Trial } from "./trial.js";

const READS = 100;
const SECONDS_PER_PAGE = 2;

/** Reads each page, named by its row, up to 100 times, and requires a p99 of 50 ms. A slow page is read less often. */
export async function measurePages(trial: Trial, table: Table, server: Server, pages: Record<string, string>) {
  const column = `${server.contender.label}, p99, ms`;
  for (const [row, path] of Object.entries(pages)) {
    const read = () => server.read("GET", path, undefined, path.includes("all_orgs") ? null : "default");
    await read();
    const times: number[] = [];
    const deadline = performance.now() + SECONDS_PER_PAGE * 1000;
    do {
      const startedAt = performance.now();
      await read();
      times.push(performance.now() - startedAt);
    } while (times.length < trial.scaled(READS) && performance.now() < deadline);
    table.add(row, { [column]: percentile(times, 0.99) });
    table.require(row, column, { atMost: 50 });
  }
}
