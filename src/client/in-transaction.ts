import { InturnError } from "./error.js";
import type { AnyEvents, EventToPublish } from "./event-map.js";
import { JsonText } from "./json-text.js";

/** An open transaction: a `pg` client after `begin`, or what an adapter such as `fromDrizzle` gives. */
export interface Queryable {
  query(text: string, values: unknown[]): Promise<unknown>;
  getTransactionStatus?(): string | null;
  /** A `pg.Pool` has this. It runs each query on any connection, and so outside your transaction. */
  totalCount?: never;
}

export interface TransactionOptions {
  transaction: Queryable;
  /** The org's uid. It may be left out while `default` is the only org. */
  org?: string | undefined;
  idempotencyKey?: string | undefined;
  /** The W3C trace context that its attempts become spans of. */
  traceparent?: string | undefined;
}

/** An event as the SQL function takes it. `data` is JSON text. */
interface SqlEvent {
  type: string;
  data: string;
  objectType?: string | null | undefined;
  objectId?: string | null | undefined;
  idempotencyKey?: string | undefined;
  apiVersion?: string | undefined;
  id?: string | undefined;
  traceparent?: string | undefined;
}

const NO_TRANSACTION = "25P01";

export function outsideTransaction(remedy: string): TypeError {
  return new TypeError(`\`transaction\` is not an open transaction, so a rollback would not undo the event. ${remedy}`);
}

/** Gives a promise only if the database must be asked. Otherwise the caller's statements keep the order of its calls. */
function requireOpen(transaction: Queryable | undefined): Promise<unknown> | undefined {
  if (typeof transaction?.query !== "function") {
    throw outsideTransaction(
      "Pass a pg client, or wrap yours in fromDrizzle, fromKnex, fromKysely, fromPostgresJs or fromPrisma.",
    );
  }
  if ("totalCount" in transaction)
    throw outsideTransaction("It is a pool. Pass the client on which you ran `begin`, or wrap your ORM's transaction.");
  const notBegun = () => outsideTransaction("Await `begin` on this client first.");
  const status = transaction.getTransactionStatus?.();
  if (status === "I" || status === null) throw notBegun();
  if (status !== undefined) return undefined;
  // Older clients and wrappers cannot tell, but the database refuses a savepoint outside a transaction.
  return transaction.query("savepoint inturn; release inturn", []).catch((error) => {
    throw error?.code === NO_TRANSACTION ? notBegun() : error;
  });
}

/** Calls `inturn.publish`, which checks the values and raises its errors in the transaction. */
export async function callPublish(transaction: Queryable, org: string | undefined, event: SqlEvent): Promise<void> {
  const asking = requireOpen(transaction);
  if (asking) await asking;
  const { type, data, objectType, objectId, idempotencyKey, apiVersion, id } = event;
  const values = [type, data, org, objectType, objectId, idempotencyKey, apiVersion, id].map((value) => value ?? null);
  const call = "select inturn.publish($1, $2::text, $3, $4, $5, $6, $7, $8)";
  if (event.traceparent === undefined) await transaction.query(call, values);
  else
    await transaction.query(`${call} from set_config('inturn.traceparent', $9, true)`, [...values, event.traceparent]);
}

function refuse(field: string, fault: string): never {
  throw new InturnError("invalid_field", `\`${field}\` ${fault}`, { status: 422 });
}

function refuseOthers(others: object, path = ""): void {
  for (const name of Object.keys(others)) refuse(path + name, "is not a known field. Check its spelling.");
}

/** A driver would turn any other value into some text, and half of a surrogate pair into another character. */
function textOf(field: string, value: unknown): string {
  return typeof value === "string" && !/[\0\p{Cs}]/u.test(value) ? value : refuse(field, "must be a string of text.");
}

function readObject({ type, id, ...others }: { type: string; id: string | number }) {
  refuseOthers(others, "object.");
  if (typeof id === "number" && !Number.isSafeInteger(id))
    refuse("object.id", "must be a whole number that is read exactly. Give it as a string.");
  return {
    objectType: textOf("object.type", type),
    objectId: textOf("object.id", typeof id === "number" ? `${id}` : id),
  };
}

/**
 * Publishes in your PostgreSQL transaction, with no server, key or network call but your own connection. The event
 * gets its id and time once that commits. `Events` maps each of your event types to the type of its `data`.
 */
export async function publish<Events = AnyEvents>(
  event: NoInfer<EventToPublish<Events>>,
  { transaction, org, idempotencyKey, traceparent }: TransactionOptions,
): Promise<void> {
  const { type, data, object, api_version, id, ...others } = event as EventToPublish;
  refuseOthers(others);
  const optional = (field: string, value: unknown) => (value === undefined ? undefined : textOf(field, value));
  const text = data instanceof JsonText ? textOf("data", data.toString()) : JSON.stringify(data);
  await callPublish(transaction, optional("org", org), {
    type: textOf("type", type),
    data: text ?? refuse("data", "is required."),
    ...(object && readObject(object)),
    idempotencyKey: optional("idempotencyKey", idempotencyKey),
    apiVersion: optional("api_version", api_version),
    id: optional("id", id),
    traceparent: optional("traceparent", traceparent),
  });
}
