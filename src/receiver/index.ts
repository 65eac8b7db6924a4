import type { PostgresTransaction, SqliteTransaction } from "./inbox/types.js";
import type { ReceiverOptions } from "./options.js";
import { Receiver } from "./receiver.js";

export { fastifyPlugin } from "./adapters/fastify.js";
export { fetchHandler } from "./adapters/fetch.js";
export { nodeHandler, nodeHandler as expressHandler } from "./adapters/node.js";
export type { Answer } from "./answers.js";
export type { Describe, EventObject, ReceivedEvent } from "./event.js";
export type { Reconciled } from "./feed/catch-up.js";
export type { FeedOptions } from "./feed/feed.js";
export type { Tally } from "./handling/claim-handler.js";
export type { EventFor, Handler, HandlerContext, HandlerOptions } from "./handling/handlers.js";
export type { DeadLetter } from "./inbox/dead-letters.js";
export type { Logger } from "./logger.js";
export type { Mode } from "./options.js";
export { SetupError } from "./verify/errors.js";
export type { PostgresTransaction, Receiver, ReceiverOptions, SqliteTransaction };

/**
 * Throws a SetupError at once if a secret or option is unusable. `Events` maps event types to their data;
 * give `PostgresTransaction` as `Db` if the inbox is on PostgreSQL.
 */
export function createReceiver<Events = Record<never, never>, Db = SqliteTransaction>(
  options: ReceiverOptions,
): Receiver<Events, Db> {
  return new Receiver(options);
}
