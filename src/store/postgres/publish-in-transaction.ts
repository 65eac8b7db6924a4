import type { EventDraft } from "../../rules/event-identity.js";

/** A `pg` client, or anything else that runs SQL in its way. */
export interface Queryable {
  query(text: string, values: unknown[]): Promise<unknown>;
}

/** Publishes on the application's own connection, so that the event commits or rolls back with its other work. */
export async function publishInTransaction(
  client: Queryable,
  org: string | undefined,
  event: EventDraft,
): Promise<void> {
  const values = [
    event.type,
    event.data,
    org,
    event.objectType,
    event.objectId,
    event.idempotencyKey,
    event.apiVersion,
    event.id,
  ];
  await client.query("select inturn.publish($1, $2, $3, $4, $5, $6, $7, $8)", values);
}
