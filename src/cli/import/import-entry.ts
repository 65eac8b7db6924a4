import { isDeepStrictEqual } from "node:util";
import { type CatalogEntry, type Client, jsonText, type Org, type Webhook } from "../../client/index.js";
import type { WebhookOutcome } from "../../protocol/api/imports.js";
import { DEFAULT_HEADER_PREFIX } from "../../protocol/wire-settings.js";
import type { OrgEntry, WebhookEntry } from "./read-entries.js";
import type { EventTypeEntry } from "./source.js";

/** `uncertain`: all that can be read is the same, but the server hides header values and credentials. */
export type Change = "created" | "updated" | "unchanged" | "uncertain";

export interface ImportMode {
  dryRun: boolean;
  /** Whether a webhook whose secret differs is rotated to the one given. */
  replaceSecrets: boolean;
}

export type Imported =
  | { refusal: string }
  | {
      change: Change;
      warnings?: string[];
      /** Set if the server made the secret, which it never shows again. */
      generated?: { org: string; uid: string; id?: string; secret?: string; public_key?: string };
    };

function differs(fields: string[], wanted: object, stored: object): boolean {
  return fields.some((field) => !isDeepStrictEqual(Reflect.get(wanted, field), Reflect.get(stored, field)));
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

function webhookChange({ fields, shown }: WebhookEntry, stored: Webhook): Change {
  const header_prefix = shown.header_prefix ?? DEFAULT_HEADER_PREFIX[stored.format];
  if (differs(Object.keys(changeable(fields)), { ...shown, header_prefix, active: fields.active }, stored))
    return "updated";
  const hasSecret = shown.headers || shown.auth || shown.tls?.key || shown.destination.type === "sqs";
  return hasSecret || new URL(shown.url).username ? "uncertain" : "unchanged";
}

export async function importEventType(
  client: Client,
  { name, fields }: EventTypeEntry,
  stored: CatalogEntry | undefined,
  { dryRun }: ImportMode,
): Promise<Imported> {
  if (stored && !differs(Object.keys(fields), fields, stored)) return { change: "unchanged" };
  // A declaration replaces the whole, and here a field that is left out keeps its value.
  const [schema, example] = [stored?.schema_text, stored?.example_text].map((text) =>
    text ? jsonText(text) : undefined,
  );
  if (!dryRun) await client.eventTypes.declare(name, { schema, example, ...fields });
  return { change: stored ? "updated" : "created" };
}

export async function updateOrg(
  client: Client,
  { uid, fields }: OrgEntry,
  stored: Org,
  { dryRun }: ImportMode,
): Promise<Imported> {
  const wanted = { ...fields, admin_emails: [...new Set(fields.admin_emails)] };
  if (!differs(Object.keys(fields), wanted, stored)) return { change: "unchanged" };
  return { change: "updated", warnings: dryRun ? [] : (await client.orgs.put(uid, fields)).warnings };
}

function generatedFor({ org, fields: { uid } }: WebhookEntry, { id, secret, public_key }: Partial<WebhookOutcome>) {
  return secret || public_key ? { org, uid, id, secret, public_key: public_key ?? undefined } : undefined;
}

async function updateWebhook(client: Client, entry: WebhookEntry, stored: Webhook, { dryRun }: ImportMode) {
  const change = webhookChange(entry, stored);
  if (change === "unchanged" || dryRun) return { change, warnings: [] };
  // The server compares the hidden values, and touches nothing if they are the same.
  const { updated_at, warnings } = await client.webhooks.update(stored.id, changeable(entry.fields));
  const isSame = change === "uncertain" && updated_at === stored.updated_at;
  return isSame ? { change: "unchanged" as const, warnings: [] } : { change: "updated" as const, warnings };
}

/** Does what is left once the server has created the webhook, refused it, or found that it exists. */
export async function settleWebhook(
  operator: Client,
  entry: WebhookEntry,
  answer: WebhookOutcome,
  stored: Webhook | undefined,
  mode: ImportMode,
): Promise<Imported> {
  if (answer.status === "refused") return { refusal: answer.detail ?? "" };
  if (answer.status === "created") {
    return { change: "created", warnings: answer.warnings, generated: generatedFor(entry, answer) };
  }
  const {
    org,
    fields: { uid, secret },
  } = entry;
  const client = operator.forOrg(org);
  const { change, warnings } = await updateWebhook(client, entry, stored ?? (await client.webhooks.get(uid)), mode);
  if (!answer.secret_differs) return { change, warnings };
  if (!mode.replaceSecrets) {
    const kept = `${uid} of ${org} has another secret, which it keeps. To rotate to this one, pass --replace-secrets.`;
    return { change, warnings: [...warnings, kept] };
  }
  if (mode.dryRun) return { change: "updated", warnings };
  const { public_key, warnings: more } = await client.webhooks.rotateSecret(uid, { secret });
  return {
    change: "updated",
    warnings: [...warnings, ...more],
    generated: generatedFor(entry, { id: answer.id, public_key }),
  };
}
