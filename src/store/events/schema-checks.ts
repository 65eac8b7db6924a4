import { sql } from "kysely";
import type { EventDraft } from "../../rules/event-identity.js";
import { EventSchema, type Fault } from "../../rules/event-schema.js";
import { finishesWithin } from "../../rules/time-limit.js";
import { isIn, type Transaction } from "../core/transaction.js";
import type { StoredSchema } from "./schema-threads.js";

/** The first round is for everyone. The second is for the other orgs, if one has used up the first. */
const ROUNDS_MS = [25, 10];
/** Parsing cannot be interrupted, so a step parses only this much of new schemas, and no event that is larger. */
const MOST_PARSED_BYTES = 512 * 1024;

/** An event's fault; null if it has none; undefined if there was no time to find out. */
export type FindFault = (draft: EventDraft) => Fault | null | undefined;

export async function readSchema(tx: Transaction, type: string): Promise<StoredSchema | undefined> {
  const row = await tx.db
    .selectFrom("event_types")
    .select(["schema_version", "schema"])
    .where("name", "=", type)
    .executeTakeFirst();
  return row?.schema ? { type, version: row.schema_version, text: row.schema } : undefined;
}

async function findSchemas(tx: Transaction, catalogVersion: number, drafts: EventDraft[]) {
  const { schemaOf } = tx.catalog.at(catalogVersion);
  const unknown = new Set<string>();
  for (const { type } of drafts) if (!schemaOf.has(type)) unknown.add(type);
  if (unknown.size === 0) return schemaOf;
  const rows = await tx.db
    .selectFrom("event_types")
    .select(["name", "schema_version as version", sql<number>`octet_length(schema)`.as("size")])
    .where(isIn(tx, "name", [...unknown]))
    .where("schema", "is not", null)
    .execute();
  for (const type of unknown) schemaOf.set(type, null);
  for (const { name, ...schema } of rows) schemaOf.set(name, schema);
  return schemaOf;
}

function checkInTime(checks: { draft: EventDraft; version: number; schema: EventSchema }[]): void {
  let left = checks;
  for (const milliseconds of ROUNDS_MS) {
    let at = 0;
    const checkAll = () => {
      for (const { draft, version, schema } of left) {
        draft.checked = { version, fault: schema.findFault(draft.data) };
        at++;
      }
    };
    if (left.length === 0 || finishesWithin(milliseconds, checkAll)) return;
    const slowOrg = left[at]?.draft.orgId;
    left = left.slice(at).filter(({ draft }) => draft.orgId !== slowOrg);
  }
}

/** Checks events against their types' schemas, as far as a short time allows. The rest are for `checkDrafts`. */
export async function checkSchemas(tx: Transaction, catalogVersion: number, drafts: EventDraft[]): Promise<FindFault> {
  const schemaOf = await findSchemas(tx, catalogVersion, drafts);
  const checks: Parameters<typeof checkInTime>[0] = [];
  let bytesLeft = MOST_PARSED_BYTES;
  for (const draft of drafts) {
    const declared = schemaOf.get(draft.type);
    if (!declared || draft.checked?.version === declared.version || draft.data.length > MOST_PARSED_BYTES) continue;
    const key = `${declared.version} ${draft.type}`;
    if (!tx.catalog.schemas.has(key) && declared.size <= bytesLeft) {
      bytesLeft -= Math.max(declared.size, 4096);
      const stored = await readSchema(tx, draft.type);
      if (stored?.version === declared.version)
        tx.catalog.schemas.set(key, new EventSchema(stored.text), { size: declared.size });
    }
    const schema = tx.catalog.schemas.get(key);
    if (schema) checks.push({ draft, version: declared.version, schema });
  }
  checkInTime(checks);
  return ({ type, checked }) => {
    const declared = schemaOf.get(type);
    if (!declared) return null;
    return checked?.version === declared.version ? checked.fault : undefined;
  };
}
