import { isDeepStrictEqual } from "node:util";
import { type CatalogEntry, type Client, jsonText, type Org, type Webhook } from "../../client/index.js";
import { DEFAULT_HEADER_PREFIX } from "../../protocol/wire-settings.js";
import type { OrgEntry, WebhookEntry } from "./read-entries.js";
import type { EventTypeEntry } from "./source.js";

/** `uncertain`: all that can be read is the same, but the server hides header values and a URL's credentials. */
export type Change = "created" | "updated" | "unchanged" | "uncertain";

export interface Imported {
  change: Change;
  warnings?: string[];
  /** Set if the server made the secret, which it never shows again. */
  generated?: { org: string; uid: string; id: string; secret?: string; public_key?: string };
}

function differs(fields: string[], wanted: object, stored: object): boolean {
  return fields.some((field) => !isDeepStrictEqual(Reflect.get(wanted, field), Reflect.get(stored, field)));
}

export function orgChange({ fields }: OrgEntry, stored: Org | undefined): Change {
  if (!stored) return "created";
  const wanted = { ...fields, admin_emails: [...new Set(fields.admin_emails)] };
  return differs(Object.keys(fields), wanted, stored) ? "updated" : "unchanged";
}

/** Leaves out what only a new webhook takes. */
function changeable({
  secret: _secret,
  signature_scheme: _scheme,
  first_sequence: _first,
  ...patch
}: WebhookEntry["fields"]) {
  return patch;
}

export function webhookChange({ fields, shown }: WebhookEntry, stored: Webhook | undefined): Change {
  if (!stored) return "created";
  const header_prefix = shown.header_prefix ?? DEFAULT_HEADER_PREFIX[stored.format];
  if (differs(Object.keys(changeable(fields)), { ...shown, header_prefix, active: fields.active }, stored))
    return "updated";
  return shown.headers || new URL(shown.url).username ? "uncertain" : "unchanged";
}

export async function importEventType(
  client: Client,
  { name, fields }: EventTypeEntry,
  stored: CatalogEntry | undefined,
  dryRun: boolean,
): Promise<Imported> {
  if (stored && !differs(Object.keys(fields), fields, stored)) return { change: "unchanged" };
  // A declaration replaces the whole, and here a field that is left out keeps its value.
  const [schema, example] = [stored?.schema_text, stored?.example_text].map((text) =>
    text ? jsonText(text) : undefined,
  );
  if (!dryRun) await client.eventTypes.declare(name, { schema, example, ...fields });
  return { change: stored ? "updated" : "created" };
}

export async function importOrg(client: Client, entry: OrgEntry, stored: Org | undefined): Promise<Imported> {
  const change = orgChange(entry, stored);
  if (change === "unchanged") return { change };
  return { change, warnings: (await client.orgs.put(entry.uid, entry.fields)).warnings };
}

async function createWebhook(client: Client, { org, fields: { active, ...input } }: WebhookEntry): Promise<Imported> {
  const { id, secret, public_key, warnings } = await client.webhooks.create(input);
  if (active === false) await client.webhooks.update(id, { active });
  const made = { ...(input.secret === undefined && { secret }), ...(public_key !== null && { public_key }) };
  const generated = Object.keys(made).length > 0 ? { org, uid: input.uid, id, ...made } : undefined;
  return { change: "created", warnings, generated };
}

export async function importWebhook(
  operator: Client,
  entry: WebhookEntry,
  stored: Webhook | undefined,
): Promise<Imported> {
  const client = operator.forOrg(entry.org);
  if (!stored) return createWebhook(client, entry);
  const change = webhookChange(entry, stored);
  if (change === "unchanged") return { change };
  // The server compares the hidden values, and touches nothing if they are the same.
  const { updated_at, warnings } = await client.webhooks.update(stored.id, changeable(entry.fields));
  return change === "uncertain" && updated_at === stored.updated_at
    ? { change: "unchanged" }
    : { change: "updated", warnings };
}
