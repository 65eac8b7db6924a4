import { type Facts, NO_OBJECT_QUEUE } from "../event.js";
import type { Feed } from "../feed/feed.js";
import type { ClaimedRow, Outcome } from "../inbox/types.js";
import { describeError } from "../logger.js";
import type { Settings } from "../options.js";
import { runAttempt } from "./attempt.js";
import { type Handlers, isUnroutable, NO_TYPE } from "./handlers.js";
import { advance, isOlder } from "./marks.js";

export interface Handling<Db> {
  handlers: Handlers<Db>;
  feed: Feed | undefined;
  settings: Settings;
}

const factsOf = (row: ClaimedRow): Facts => JSON.parse(row.facts);
const finishedEarlier = (row: ClaimedRow): string[] =>
  row.finished_handlers === null ? [] : JSON.parse(row.finished_handlers);
const attemptNumber = (row: ClaimedRow) => row.attempts + row.unfinished + 1;

/** Logs a failed attempt, and gives its outcome: a retry, or after the last a dead letter. */
export function failed<Db>(
  row: ClaimedRow,
  error: unknown,
  settings: Settings,
  finishedNow: string[] = [],
): Outcome<Db> {
  const pause = settings.retryScheduleMs[row.attempts - row.interruptions];
  const attempts = attemptNumber(row);
  const reason = describeError(error);
  const summary = `Attempt ${attempts} at event ${factsOf(row).event.id} failed`;
  if (pause === undefined) settings.logger.error(`${summary}, and it is now a dead letter: ${reason}`);
  else settings.logger.warn(`${summary}; the next is in ${pause / 1000} s: ${reason}`);
  return {
    state: pause === undefined ? "dead" : "pending",
    at: Date.now() + (pause ?? 0),
    attempts,
    error: reason,
    finishedHandlers: JSON.stringify([...finishedEarlier(row), ...finishedNow]),
    writes: [],
  };
}

/** Makes a dead letter of an event that a further attempt would not help. */
function givenUp<Db>(row: ClaimedRow, error: string, { logger }: Settings): Outcome<Db> {
  logger.error(`Event ${factsOf(row).event.id} is now a dead letter: ${error}`);
  const attempts = row.attempts + row.unfinished;
  return { state: "dead", at: Date.now(), attempts, error, finishedHandlers: row.finished_handlers, writes: [] };
}

export function crashedTooOften<Db>(row: ClaimedRow, settings: Settings): Outcome<Db> {
  const reason = `The process died, or lost its inbox, in each of the last ${row.unfinished} attempts. Look for a crash, an exit or a lack of memory in the handler.`;
  return givenUp(row, reason, settings);
}

/** Runs the handlers that a stored event still needs, and gives the outcome to record. */
export async function attemptStored<Db>(row: ClaimedRow, { handlers, feed, settings }: Handling<Db>) {
  const facts = factsOf(row);
  const { sequence, test } = facts.event;
  const number = attemptNumber(row);
  const skipped = finishedEarlier(row);
  const own = { created: row.created, sequence };
  const applied = row.mark_created === null ? undefined : { created: row.mark_created, sequence: row.mark_sequence };
  const stale = isOlder(own, applied);

  const matching = handlers.matching(facts.event);
  if (isUnroutable(facts.event, matching)) return givenUp<Db>(row, NO_TYPE, settings);

  const { finished, writes, failure } = await runAttempt({
    facts,
    body: row.body,
    number,
    handlers: matching.filter(({ key, latestOnly }) => !(latestOnly && stale) && !skipped.includes(key)),
    feed,
    timeoutMs: settings.handlerTimeoutMs,
    hasInbox: true,
  });
  const keyOf = ({ key }: { key: string }) => key;
  const outcome: Outcome<Db> = failure
    ? { ...failed(row, failure.error, settings, finished.map(keyOf)), writes }
    : { state: "done", at: Date.now(), attempts: number, writes };
  if (row.queue !== NO_OBJECT_QUEUE && !test && finished.some(({ latestOnly }) => latestOnly)) {
    outcome.mark = advance(own, applied);
  }
  return outcome;
}
