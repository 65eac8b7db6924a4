import type { WebhookSettings } from "../protocol/api/webhook-settings.js";
import type { Webhook } from "../protocol/api/webhooks.js";
import { invalidField, Problem } from "../protocol/problem.js";
import type { SigningKey, SigningKeys } from "../protocol/secrets.js";
import { wireSettingsProblem } from "../protocol/wire-problems.js";
import { isBareFormat } from "../protocol/wire-settings.js";
import { checkFilter } from "./filter.js";
import { originOf, REDACTED } from "./redaction.js";
import { parseSchedule, SCHEDULE_RULE, splitSchedule } from "./retry-schedule.js";
import { checkTemplate } from "./template/template.js";
import { type Credentials, changeCredentials } from "./webhook-credentials.js";
import { checkDestination, readDestination } from "./webhook-destination.js";

/** Publishing holds the filters of all an org's webhooks in memory. */
export const MOST_FILTER_BYTES = 64 * 1024;

/** The settings as they are stored in clear: `url` is only the origin, and the values of `headers` are redacted. */
export type VisibleSettings = Omit<WebhookSettings, "retry_schedule" | "auth" | "tls"> & {
  retry_schedule: string[] | null;
};

export interface StoredUrl {
  url: string;
  display: string;
  authorization: string | undefined;
}

/** The part of a webhook that is stored encrypted. */
export interface WebhookSecrets {
  target: StoredUrl;
  headers: Record<string, string>;
  keys: SigningKeys;
  credentials?: Credentials;
}

export interface WebhookConfig {
  settings: VisibleSettings;
  secrets: WebhookSecrets;
}

export type ConfigChanges = Partial<Omit<WebhookSettings, "url">> & { target?: StoredUrl | undefined };

export const DEFAULT_SETTINGS: Omit<VisibleSettings, "url"> = {
  events: [],
  uid: null,
  description: null,
  payload: "full",
  format: "standard",
  template: null,
  header_prefix: null,
  ordering: "strict",
  max_in_flight: 16,
  batch: null,
  rate_limit: null,
  retry_schedule: null,
  filter: null,
  headers: null,
  destination: { type: "http" },
  legacy_signature: null,
  header_names: null,
};

export function defaultConfig(target: StoredUrl, key: SigningKey): WebhookConfig {
  return {
    settings: { url: originOf(target.url), ...DEFAULT_SETTINGS },
    secrets: { target, headers: {}, keys: { current: key } },
  };
}

/** Reads a webhook's stored settings. A setting that was added to Inturn after they were saved takes its default. */
export function parseStoredSettings(stored: string): VisibleSettings {
  return { ...DEFAULT_SETTINGS, ...JSON.parse(stored) };
}

/** Settings that are not listed here may hold a token, or tell where to get one. */
const OPEN_TO_READERS = new Set([
  ...["events", "uid", "description", "payload", "format", "header_prefix", "filter"],
  ...["ordering", "max_in_flight", "rate_limit", "retry_schedule", "batch"],
]);

/** A webhook as it is shown to a key that may read its deliveries, but not manage it. */
export function forReaders(webhook: Webhook): Webhook {
  const withheld = Object.entries(DEFAULT_SETTINGS).filter(([name]) => !OPEN_TO_READERS.has(name));
  const destination = { type: webhook.destination.type } as Webhook["destination"];
  return {
    ...webhook,
    ...Object.fromEntries(withheld),
    url: originOf(webhook.url),
    auth: null,
    tls: null,
    destination,
  };
}

/** A form that was filled from a read sends redacted values back: those keep what is stored. */
function mergeHeaders(stored: Record<string, string>, given: Record<string, string>): Record<string, string> {
  const merged = Object.entries(given).map(([name, value]) => {
    if (value !== REDACTED) return [name, value.trim()];
    const kept = Object.entries(stored).find(([storedName]) => storedName.toLowerCase() === name.toLowerCase());
    if (!kept) throw invalidField(`headers.${name}`, `is ${REDACTED}, but no value is stored. Give the real value.`);
    return [name, kept[1]];
  });
  return Object.fromEntries(merged);
}

export function requestHeaders({ target, headers }: WebhookSecrets): Record<string, string> {
  return target.authorization ? { ...headers, Authorization: target.authorization } : headers;
}

export const isUsableUid = (uid: string) => uid !== "events" && !uid.startsWith("wh_");

function checkConfig({ settings, secrets }: WebhookConfig): void {
  if (Buffer.byteLength(JSON.stringify(settings.filter)) > MOST_FILTER_BYTES)
    throw invalidField("filter", `is larger than ${MOST_FILTER_BYTES} bytes as JSON. Shorten its lists.`);
  if (settings.filter) checkFilter(settings.filter);
  if (settings.retry_schedule && !parseSchedule(settings.retry_schedule))
    throw invalidField("retry_schedule", SCHEDULE_RULE);
  if ((settings.legacy_signature as unknown) === true)
    throw invalidField("legacy_signature", "must be an object, false, or null for the format's own.");
  if (settings.uid !== null && !isUsableUid(settings.uid))
    throw invalidField(
      "uid",
      "would be mistaken for an id or a path. Choose one that is not `events` and does not start with `wh_`.",
    );
  const hasOwnAuthorization = Object.keys(secrets.headers).some((name) => /^authorization$/i.test(name));
  if (secrets.target.authorization && hasOwnAuthorization)
    throw invalidField("headers", "has Authorization, and so does the URL through its credentials. Keep one of them.");
  checkDestination({ settings, secrets });
  if (secrets.credentials?.auth && (secrets.target.authorization || hasOwnAuthorization))
    throw invalidField("auth", "sends Authorization, and so do `headers` or the URL's credentials. Keep one of them.");
  if (settings.batch && isBareFormat(settings.format))
    throw invalidField(
      "batch",
      `cannot go with format ${settings.format}, whose bodies have no ids to tell repeats by. Choose another format, or set batch to null.`,
    );
  if (settings.template && settings.batch)
    throw invalidField(
      "template",
      "cannot go with `batch`, since it makes a body of one event. Set one of them to null.",
    );
  const wrong = wireSettingsProblem(settings, secrets.headers, secrets.keys.current);
  if (wrong) throw new Problem("invalid_field", wrong.detail, wrong.field);
}

/** Lays changes over a webhook's configuration. Throws a Problem if the whole would not work. */
export function applyChanges(config: WebhookConfig, changes: ConfigChanges): WebhookConfig {
  const {
    target = config.secrets.target,
    headers: givenHeaders,
    retry_schedule: schedule,
    auth,
    tls,
    ...plain
  } = changes;
  const { destination = config.settings.destination } = plain;
  const hasMoved = originOf(target.url) !== originOf(config.secrets.target.url);
  const headers =
    givenHeaders === undefined ? config.secrets.headers : mergeHeaders(config.secrets.headers, givenHeaders ?? {});
  const names = Object.keys(headers);
  const settings: VisibleSettings = {
    ...config.settings,
    ...plain,
    ...(schedule !== undefined && { retry_schedule: schedule === null ? null : splitSchedule(schedule) }),
    url: originOf(target.url),
    destination: readDestination(destination),
    headers: names.length > 0 ? Object.fromEntries(names.map((name) => [name, REDACTED])) : null,
  };
  const credentials = changeCredentials(config.secrets.credentials, { auth, tls, destination }, hasMoved);
  const changed = { settings, secrets: { ...config.secrets, target, headers, credentials } };
  checkConfig(changed);
  if (changes.template) checkTemplate(changes.template);
  return changed;
}
