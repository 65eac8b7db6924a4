import { setImmediate as nextTurn } from "node:timers/promises";
import type { Job } from "./sender.js";

/**
 * Joins the publishes that arrive during one bulk insert into the next, so that they share a round trip and an fsync,
 * as Inturn's do. Neither queue does this itself. In trials of single publishes it made graphile-worker about four times
 * as fast, and BullMQ a third faster.
 */
export function gather(insert: (jobs: Job[]) => Promise<unknown>) {
  let open: { jobs: Job[]; stored: Promise<unknown> } | undefined;
  let previous: Promise<unknown> = Promise.resolve();
  return (jobs: Job[]) => {
    if (!open) {
      const gathered: Job[] = [];
      const stored = previous
        .then(() => nextTurn())
        .then(() => {
          open = undefined;
          return insert(gathered);
        });
      open = { jobs: gathered, stored };
      previous = stored.catch(() => {});
    }
    open.jobs.push(...jobs);
    return open.stored;
  };
}
