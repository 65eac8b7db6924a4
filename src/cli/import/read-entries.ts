import type { Static } from "@sinclair/typebox";
import { createValidator } from "../../api/validation.js";
import type { Webhook } from "../../client/index.js";
import { parseTargetUrl, withParsedTokenUrl } from "../../delivery/network/target-url.js";
import { generateSigningKey, secretProblem } from "../../protocol/secrets.js";
import { applyChanges, defaultConfig, type VisibleSettings } from "../../rules/webhook-config.js";
import { credentialsBehind, showCredentials } from "../../rules/webhook-credentials.js";
import { describeFailure } from "../failure.js";
import { type Existing, webhookKey } from "./existing.js";
import { createOrgLimitCheck } from "./org-limits.js";
import { isKind, type Kind, ROW_SCHEMAS, typesOf } from "./row-schemas.js";
import { type EventTypeEntry, type Origin, placeOf, remark, type Source, type SourceRow } from "./source.js";

type Fields<K extends Kind> = Static<(typeof ROW_SCHEMAS)[K]>;

type ShownSettings = VisibleSettings & Pick<Webhook, "auth" | "tls">;

export interface OrgEntry extends Origin {
  uid: string;
  fields: Omit<Fields<"org">, "uid">;
}

export interface WebhookEntry extends Origin {
  org: string;
  fields: Omit<Fields<"webhook">, "org">;
  /** The settings as the server would show them. */
  shown: ShownSettings;
}

export interface Entries {
  eventTypes: EventTypeEntry[];
  orgs: OrgEntry[];
  webhooks: WebhookEntry[];
}

const VALIDATORS = {
  org: createValidator(ROW_SCHEMAS.org, "body"),
  webhook: createValidator(ROW_SCHEMAS.webhook, "body"),
};

/** The same for two spellings that a slip of the hand tells apart. */
const looseUid = (uid: string) => uid.toLowerCase().replace(/[.,;]$/, "");

function digitsOf(field: string, value: number): string {
  if (Number.isSafeInteger(value)) return String(value);
  throw new Error(`\`${field}\` is a fraction, or a number too long to keep its digits. Put it in quotes.`);
}

/** Checks a row as the server checks a body. As in a table, an id may be a number, and `null` may stand for no value. */
function checked<K extends Kind>(kind: K, given: Record<string, unknown>): Fields<K> {
  const fields: Record<string, unknown> = { ...given };
  for (const [field, value] of Object.entries(given)) {
    const types = typesOf(kind, field);
    if (value === null && types.length > 0 && !types.includes("null")) delete fields[field];
    if (typeof value === "number" && (field === "uid" || field === "org")) fields[field] = digitsOf(field, value);
  }
  VALIDATORS[kind](fields);
  return fields as Fields<K>;
}

/** Applies the server's own rules, all but the address guard. */
function shownSettings(fields: WebhookEntry["fields"], stored: Webhook | undefined): ShownSettings {
  const { url, secret, signature_scheme = "hmac", first_sequence: _first, active: _active, ...settings } = fields;
  const target = parseTargetUrl(url, { allowAmqp: true });
  if ("problem" in target) throw new Error(target.problem);
  const badSecret = secret === undefined ? undefined : secretProblem(secret, { allowShort: true });
  if (badSecret) throw new Error(badSecret);
  const config = defaultConfig(target, generateSigningKey(signature_scheme, secret));
  // A value given as `[redacted]` keeps the one that is stored.
  if (settings.headers) config.secrets.headers = stored?.headers ?? {};
  if (stored) {
    config.settings = { ...config.settings, destination: stored.destination, ordering: stored.ordering };
    config.secrets = {
      ...config.secrets,
      target: { ...target, url: stored.url },
      credentials: credentialsBehind(stored),
    };
  }
  const auth = settings.auth && withParsedTokenUrl(settings.auth);
  const changed = applyChanges(config, { ...settings, target, auth });
  return { ...changed.settings, ...showCredentials(changed.secrets.credentials), url: target.display };
}

/** Checks every row, so that every mistake is known before anything changes. */
export function readEntries(source: Source, existing: Existing, defaultOrg: string | undefined) {
  const entries: Entries = { eventTypes: source.eventTypes ?? [], orgs: [], webhooks: [] };
  const problems = [...source.problems];
  const firstWithKey = new Map<string, Origin>();
  const impliedOrgs = new Map<string, OrgEntry>();

  function claim(kind: Kind, key: string, origin: Origin): void {
    const first = firstWithKey.get(`${kind} ${key}`);
    if (first) throw new Error(`${placeOf(first)} has the same \`uid\`. Keep one of the two.`);
    firstWithKey.set(`${kind} ${key}`, origin);
  }

  function addWebhook(origin: Origin, { org_name, ...given }: Record<string, unknown>): void {
    const { org = defaultOrg, ...fields } = checked("webhook", given);
    if (org === undefined) throw new Error("`org` is required. Add it, or pass --org.");
    const key = webhookKey(org, fields.uid);
    const shown = shownSettings(fields, existing.webhooks.get(key));
    claim("webhook", key, origin);
    if (org_name !== undefined && !impliedOrgs.has(org)) {
      const { uid, ...named } = checked("org", { uid: org, name: org_name });
      impliedOrgs.set(org, { ...origin, uid, fields: named });
    }
    entries.webhooks.push({ ...origin, org, fields, shown });
  }

  function add({ line, place, value: { kind, ...given } }: SourceRow): void {
    const origin = { line, place };
    if (!isKind(kind)) throw new Error('`kind` must be "org" or "webhook".');
    if (kind === "webhook") addWebhook(origin, given);
    else {
      // Before the check, so that a mistake here is not reported again for each of its webhooks.
      if (given.uid !== undefined) claim(kind, String(given.uid), origin);
      const { uid, ...fields } = checked(kind, given);
      if (!fields.name && !existing.orgs.has(uid)) throw new Error("`name` is required for a new org.");
      entries.orgs.push({ ...origin, uid, fields });
    }
  }

  for (const row of source.rows) {
    try {
      add(row);
    } catch (error) {
      problems.push(remark(row, describeFailure(error)));
    }
  }

  const isKnown = (org: string) => existing.orgs.has(org) || firstWithKey.has(`org ${org}`);
  const spellings = new Map([...existing.orgs.keys()].map((uid) => [looseUid(uid), uid]));
  for (const entry of impliedOrgs.values()) {
    if (isKnown(entry.uid)) continue;
    const other = spellings.get(looseUid(entry.uid));
    spellings.set(looseUid(entry.uid), entry.uid);
    if (other === undefined) entries.orgs.push(entry);
    else problems.push(remark(entry, `The org ${entry.uid} looks like ${other}. Spell it so, or create it first.`));
  }
  const checkLimits = createOrgLimitCheck(existing);
  const problemOf = (entry: WebhookEntry) =>
    isKnown(entry.org) || impliedOrgs.has(entry.org)
      ? checkLimits(entry)
      : `The org ${entry.org} is neither in the file nor on the server. Add a line for it.`;
  entries.webhooks = entries.webhooks.filter((entry) => {
    const problem = problemOf(entry);
    if (problem) problems.push(remark(entry, problem));
    return !problem;
  });
  return { entries, problems };
}
