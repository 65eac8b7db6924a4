import { LIMITS } from "../protocol/limits.js";
import { POSTGRES_URL } from "../protocol/postgres-url.js";
import type { Describe } from "./event.js";
import type { FeedOptions } from "./feed/feed.js";
import { consoleLogger, type Logger } from "./logger.js";
import { invalidOption } from "./verify/errors.js";
import { readKeys, type Secrets } from "./verify/keys.js";
import { readClock } from "./verify/timestamp.js";
import type { VerifyOptions } from "./verify/verifier.js";

export type Mode = "background" | "inline";

export interface ReceiverOptions extends Omit<VerifyOptions, "now"> {
  /** The webhook's secret or public key; both of them during a rotation. */
  secrets: Secrets;
  /** A SQLite file or a `postgres://` URL. Default: `inturn-inbox.db`, and none in the inline mode. */
  inbox?: string | undefined;
  /** `background` (default) answers once the event is stored; `inline` once its handlers have run. */
  mode?: Mode | undefined;
  feed?: FeedOptions | undefined;
  /** For a webhook with `format: "raw"`: each body is only data. */
  rawBodies?: boolean | undefined;
  describe?: Describe | undefined;
  /** Pauses between attempts at an event. After the last it is a dead letter. */
  retryScheduleMs?: readonly number[] | undefined;
  /** Objects handled at once. Default 32, and 8 on PostgreSQL, where each takes a connection. */
  concurrency?: number | undefined;
  /** Default five minutes. */
  handlerTimeoutMs?: number | undefined;
  /** Default 2 MiB. */
  maxBodyBytes?: number | undefined;
  /** Unhandled events at which the inbox counts as full. Default 100,000. */
  maxPending?: number | undefined;
  logger?: Logger | undefined;
}

export type Settings = ReturnType<typeof readOptions>;

const RETRY_SCHEDULE_MS = [1, 2, 5, 15, 60, 300, 900, 3600].map((seconds) => seconds * 1000);
/** Timers and PostgreSQL's time-outs hold 31 bits; this leaves room for a margin. */
const LARGEST_NUMBER = 2_000_000_000;

function whole(name: string, value: number, least = 1): number {
  if (Number.isInteger(value) && value >= least && value <= LARGEST_NUMBER) return value;
  throw invalidOption(`\`${name}\` takes whole numbers from ${least} to ${LARGEST_NUMBER}.`);
}

function readInbox(options: ReceiverOptions): string | undefined {
  if (!("inbox" in options)) return options.mode === "inline" ? undefined : "inturn-inbox.db";
  // An unset variable must not quietly become a local file, or no inbox at all.
  const inbox = options.inbox?.trim?.();
  if (!inbox || inbox === ":memory:" || (inbox.includes("://") && !POSTGRES_URL.test(inbox))) {
    throw invalidOption(
      "`inbox` must be the path of a SQLite file or a postgres:// URL. Check the variable that should hold it.",
    );
  }
  return inbox;
}

export function readOptions(options: ReceiverOptions) {
  const { secrets, prefix, toleranceSeconds, webhookId = options.feed?.webhookId, mode = "background" } = options;
  readKeys(secrets);
  readClock({ toleranceSeconds });
  if (mode !== "background" && mode !== "inline") throw invalidOption('`mode` must be "background" or "inline".');
  const inbox = readInbox(options);
  return {
    secrets,
    verifyOptions: { prefix, toleranceSeconds, webhookId },
    inbox,
    mode,
    feed: options.feed && { ...options.feed, webhookId: options.feed.webhookId ?? webhookId },
    rawBodies: options.rawBodies ?? false,
    describe: options.describe,
    retryScheduleMs: (options.retryScheduleMs ?? RETRY_SCHEDULE_MS).map((ms) => whole("retryScheduleMs", ms, 0)),
    concurrency: whole("concurrency", options.concurrency ?? (inbox && POSTGRES_URL.test(inbox) ? 8 : 32)),
    handlerTimeoutMs: whole("handlerTimeoutMs", options.handlerTimeoutMs ?? 300_000),
    maxBodyBytes: whole("maxBodyBytes", options.maxBodyBytes ?? 2 * LIMITS.eventBytes),
    maxPending: whole("maxPending", options.maxPending ?? 100_000),
    logger: options.logger ?? consoleLogger,
  };
}
