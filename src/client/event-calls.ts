import type { Page } from "../protocol/api/common.js";
import type { Published, RejectedEvent } from "../protocol/api/events.js";
import { formatMicros, parseMicros } from "../protocol/time.js";
import type { BatchEvent, DataText, EventOf, EventToPublish } from "./event-map.js";
import { type FollowOptions, followPages } from "./follow.js";
import { publish as publishInTransaction, type TransactionOptions } from "./in-transaction.js";
import { type JsonText, parseEvent, parseEventPage, stringifyEvent } from "./json-text.js";
import { listing } from "./listing.js";
import type { Body, Call, CallOptions, Query } from "./transport.js";

export type FeedQuery = Query<"listEvents">;

export function eventCalls<Events>(call: Call, org: string | undefined) {
  /** Publishes in your PostgreSQL transaction, with no call to the server. The event gets its id once that commits. */
  function publish(event: EventToPublish<Events>, options: TransactionOptions): Promise<void>;
  /** Resolves once the event and its deliveries are on disk. */
  function publish(event: EventToPublish<Events>, options?: CallOptions & { transaction?: never }): Promise<Published>;
  async function publish(
    event: EventToPublish<Events>,
    options: CallOptions & Partial<TransactionOptions> = {},
  ): Promise<unknown> {
    const { transaction, idempotencyKey } = options;
    if (transaction)
      return publishInTransaction<Events>(event, { transaction, org: options.org ?? org, idempotencyKey });
    return call("publish", { body: stringifyEvent(event) }, options);
  }

  const readFeed = (query: FeedQuery, options?: CallOptions) =>
    call("listEvents", { query, parse: parseEventPage }, options) as Promise<Page<EventOf<Events>>>;

  /** Asks the feed rather than this machine's clock, which may differ from the server's. */
  async function now({ all_orgs }: Pick<FeedQuery, "all_orgs"> = {}, options?: CallOptions): Promise<string> {
    const newestFirst: FeedQuery = { order: "desc", limit: 1, all_orgs };
    for await (const { created_at } of listing(newestFirst, (query) => call("listEvents", { query }, options))) {
      return formatMicros((parseMicros(created_at) ?? 0) + 1);
    }
    return formatMicros(0);
  }

  return {
    events: {
      publish,
      /** Stores all or none, in the order given. An item may be `jsonText` as a whole. */
      publishBatch: async (events: readonly (BatchEvent<Events> | JsonText)[], options?: CallOptions) =>
        call("publishBatch", { body: `{"events":[${events.map(stringifyEvent).join(",")}]}` }, options),
      list: (query: FeedQuery = {}, options?: CallOptions) => listing(query, (page) => readFeed(page, options)),
      get: (id: string, options?: CallOptions) =>
        call("getEvent", { params: { id }, parse: parseEvent }, options) as Promise<EventOf<Events>>,
      deliveries: (id: string, query: Query<"listEventDeliveries"> = {}, options?: CallOptions) =>
        listing(query, (page) => call("listEventDeliveries", { params: { id }, query: page }, options)),
      /** The `created_since` that leaves out every event published so far, and none published later. */
      now,
      /** Gives events as they come, for ever: from `cursor` or `created_since`, or else from its first look. */
      follow(query: Omit<FeedQuery, "order" | "created_before"> = {}, options: FollowOptions = {}) {
        const once = { signal: options.signal, retries: 0 };
        let { created_since } = query;
        const readPage = async (cursor: string | undefined) => {
          if (cursor === undefined) created_since ??= await now(query, once);
          return readFeed({ ...query, created_since, cursor }, once);
        };
        return followPages(readPage, query.cursor, options);
      },
    },
    erasures: {
      create: (body: Body<"createErasure">, options?: CallOptions) => call("createErasure", { body }, options),
      get: (id: string, options?: CallOptions) => call("getErasure", { params: { id } }, options),
    },
    rejectedEvents: {
      list: (query: Query<"listRejectedEvents"> = {}, options?: CallOptions) =>
        listing(query, (page) => {
          const answer = call("listRejectedEvents", { query: page, parse: parseEventPage }, options);
          return answer as Promise<Page<RejectedEvent & DataText>>;
        }),
      /** Refused while the event's object has a later event, unless `force` is set. */
      retry: (id: number, { force, ...options }: Body<"retryRejectedEvent"> & CallOptions = {}) =>
        call("retryRejectedEvent", { params: { id }, body: { force } }, options),
      discard: (id: number, options?: CallOptions) => call("discardRejectedEvent", { params: { id } }, options),
    },
  };
}
