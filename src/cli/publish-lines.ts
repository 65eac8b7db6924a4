import { type Client, InturnError, jsonText } from "../client/index.js";
import { LIMITS } from "../protocol/limits.js";
import { describeFailure, isRowRefusal } from "./failure.js";
import { type BadRow, type Row, readJsonLines } from "./json-lines.js";
import { clearProgress, showProgress } from "./progress.js";
import { plural } from "./terminal.js";

export interface PublishLinesOptions {
  fromLine?: number;
  /** Each line without a key of its own gets this one with its number added. */
  idempotencyKey?: string;
  signal: AbortSignal;
}

export interface LinesOutcome {
  published: number;
  /** Every line before this one is published. Absent once all are. */
  next_line?: number;
  /** The last of the lines from `next_line` on that the server may have stored without saying so. */
  unknown_until_line?: number;
  error?: string;
}

/** About 40 seconds: once under way, a server's restart is worth waiting for. */
const RETRIES_MIDWAY = 9;

/** The line goes out as it was written, since parsing would round its numbers. */
function itemText({ line, text, value }: Row, key: string | undefined): string {
  if (key === undefined || "idempotency_key" in value || !("type" in value)) return text;
  return `{"idempotency_key":${JSON.stringify(`${key}:${line}`)},${text.slice(1)}`;
}

/** Publishes in order, and stops at the first line that fails, so that no event overtakes it. */
export async function publishLines(client: Client, path: string, options: PublishLinesOptions): Promise<LinesOutcome> {
  const { fromLine = 1, idempotencyKey, signal } = options;
  let published = 0;
  let nextLine = fromLine;
  let lastLineSent = 0;

  async function publish(rows: Row[]): Promise<void> {
    const [first] = rows;
    if (!first) return;
    signal.throwIfAborted();
    nextLine = first.line;
    lastLineSent = (rows.at(-1) ?? first).line;
    try {
      const events = rows.map((row) => jsonText(itemText(row, idempotencyKey)));
      await client.events.publishBatch(events, published > 0 ? { retries: RETRIES_MIDWAY } : {});
      published += rows.length;
      nextLine = lastLineSent + 1;
    } catch (error) {
      if (!isRowRefusal(error)) throw error;
      if (rows.length === 1) refuse({ line: first.line, problem: describeFailure(error) });
      // A batch is all or none, so halving it finds the bad row and publishes those before it.
      await publish(rows.slice(0, rows.length >> 1));
      await publish(rows.slice(rows.length >> 1));
    }
  }

  function refuse({ line, problem }: BadRow): never {
    nextLine = line;
    throw new Error(`Line ${line}: ${problem.replaceAll("events[0].", "").replaceAll("`events[0]`", "The event")}`);
  }

  try {
    for await (const { rows, share } of readJsonLines(path, signal)) {
      const batch: Row[] = [];
      for (const row of rows.filter(({ line }) => line >= fromLine)) {
        if ("problem" in row || batch.length === LIMITS.batchEvents) await publish(batch.splice(0));
        if ("problem" in row) refuse(row);
        batch.push(row);
      }
      await publish(batch);
      showProgress(plural(published, "event"), share);
    }
    return { published };
  } catch (error) {
    const unknown = error instanceof InturnError && error.outcomeUnknown;
    return {
      published,
      next_line: nextLine,
      ...(unknown && { unknown_until_line: lastLineSent }),
      error: signal.aborted ? "Interrupted." : describeFailure(error),
    };
  } finally {
    clearProgress();
  }
}
