import { type Facts, NO_OBJECT_QUEUE } from "../event.js";
import type { Feed } from "../feed/feed.js";
import type { Claim, Outcome } from "../inbox/types.js";
import { describeError } from "../logger.js";
import type { Settings } from "../options.js";
import { runAttempt } from "./attempt.js";
import type { Handlers } from "./handlers.js";
import { advance, isOlder } from "./marks.js";

export interface Handling<Db> {
  handlers: Handlers<Db>;
  feed: Feed | undefined;
  settings: Settings;
}

/** Makes one attempt at a claimed event and records it. Tells whether it succeeded; throws if the inbox fails. */
export async function handleClaim<Db>(claim: Claim<Db>, { handlers, feed, settings }: Handling<Db>): Promise<boolean> {
  const { row } = claim;
  const facts: Facts = JSON.parse(row.facts);
  const { id, sequence, test } = facts.event;
  const number = row.attempts + 1;
  const finishedBefore: string[] = row.finished_handlers === null ? [] : JSON.parse(row.finished_handlers);
  const own = { created: row.created, sequence };
  const applied = row.mark_created === null ? undefined : { created: row.mark_created, sequence: row.mark_sequence };
  const stale = isOlder(own, applied);

  function failed(error: unknown, finished: string[]): Outcome<Db> {
    const pause = settings.retryScheduleMs[row.attempts];
    const reason = describeError(error);
    const summary = `Attempt ${number} at event ${id} failed`;
    if (pause === undefined) settings.logger.error(`${summary}, and it is now a dead letter: ${reason}`);
    else settings.logger.warn(`${summary}; the next is in ${pause / 1000} s: ${reason}`);
    const state = pause === undefined ? "dead" : "pending";
    return {
      state,
      at: Date.now() + (pause ?? 0),
      error: reason,
      finishedHandlers: JSON.stringify(finished),
      writes: [],
    };
  }

  const { finished, writes, failure } = await runAttempt({
    facts,
    body: row.body,
    number,
    handlers: handlers
      .matching(facts.event)
      .filter(({ key, latestOnly }) => !(latestOnly && stale) && !finishedBefore.includes(key)),
    feed,
    timeoutMs: settings.handlerTimeoutMs,
    hasInbox: true,
  });
  const outcome: Outcome<Db> = failure
    ? failed(failure.error, [...finishedBefore, ...finished.map(({ key }) => key)])
    : { state: "done", at: Date.now(), writes };
  outcome.writes = writes;
  if (row.queue !== NO_OBJECT_QUEUE && !test && finished.some(({ latestOnly }) => latestOnly)) {
    outcome.mark = advance(own, applied);
  }

  try {
    await claim.settle(outcome);
    return !failure;
  } catch (error) {
    if (writes.length === 0) throw error;
    await claim.settle(failed(error, finishedBefore));
    return false;
  }
}
