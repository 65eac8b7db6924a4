import { isIPv6 } from "node:net";
import { resolve } from "node:path";
import { networkProblem } from "../delivery/network/address-guard.js";
import { proxyUrlProblem } from "../delivery/network/proxy.js";
import { DESTINATION_TYPES } from "../protocol/api/destination-settings.js";
import { POSTGRES_URL } from "../protocol/postgres-url.js";
import { parseDuration } from "../protocol/time.js";
import { parseSchedule, SCHEDULE_RULE } from "../rules/retry-schedule.js";
import { readColor, readLogo, readWebhookDefaults } from "./brand-settings.js";
import { readNamed, refuse } from "./refusal.js";
import { SETTING_NAMES, SETTINGS_HELP, type SettingName, type SettingOptions, variableOf } from "./setting-names.js";

const DAY_MS = 86_400_000;

const list = (text: string) => text.split(/[\s,]+/).filter((item) => item !== "");

function duration(longestMs: number, longest: string) {
  return (text: string) => {
    const ms = parseDuration(text) ?? 0;
    return ms > 0 && ms <= longestMs
      ? ms
      : refuse(`must be a duration with its unit, like 250ms, 10s, 5m, 2h or 30d, from 1ms to ${longest}.`);
  };
}

function oneOf<const Value extends string>(...values: Value[]) {
  return (text: string) =>
    values.find((value) => value === text.toLowerCase()) ?? refuse(`must be one of: ${values.join(", ")}.`);
}

function url(example: string, ...protocols: string[]) {
  return (text: string) => {
    const parsed = URL.parse(text);
    return parsed?.host && protocols.includes(parsed.protocol) ? text : refuse(`must be a URL like ${example}.`);
  };
}

const readFlag = (text: string) =>
  ["true", "1", "yes", "on"].includes(oneOf("true", "false", "1", "0", "yes", "no", "on", "off")(text));

function readHost(text: string): string {
  const host = text.replace(/^\[(.*)\]$/, "$1");
  return isIPv6(host) || /^[\w.-]+$/.test(host)
    ? host
    : refuse("must be an address or a host name with no port, like 127.0.0.1 or 0.0.0.0.");
}

function readPublicUrl(text: string): string {
  const { origin, pathname, username, password } = new URL(url("https://hooks.example.com", "http:", "https:")(text));
  if (username || password) refuse("must hold no credentials: it goes into links and mail.");
  return origin + pathname.replace(/\/+$/, "");
}

function matching(pattern: RegExp, rule: string) {
  return (text: string) => (pattern.test(text) ? text : refuse(`must be ${rule}.`));
}

function unless(problemWith: (text: string) => string | undefined) {
  return (text: string) => {
    const problem = problemWith(text);
    return problem === undefined ? text : refuse(`is not valid: ${problem}`);
  };
}

export const readEncryptionKey = matching(
  /^[A-Za-z0-9+/_-]{43}=?$/,
  "32 bytes in base64, such as `openssl rand -base64 32` prints",
);

const READERS = {
  host: readHost,
  port: (text) =>
    /^\d{1,5}$/.test(text) && Number(text) < 65_536 ? Number(text) : refuse("must be a number from 0 to 65535."),
  dataDir: (text) => resolve(text),
  databaseUrl: matching(POSTGRES_URL, "a URL like postgres://user@host/database"),
  operatorKey: matching(/^[ -~]{24,}$/, "at least 24 printable ASCII characters"),
  encryptionKey: readEncryptionKey,
  allowNetworks: (text) => list(text).map(unless(networkProblem)),
  allowHttp: readFlag,
  destinations: (text) => list(text).map(oneOf(...DESTINATION_TYPES)),
  proxyUrl: unless(proxyUrlProblem),
  retrySchedule: (text) => parseSchedule(text) ?? refuse(SCHEDULE_RULE),
  deliveryTimeout: duration(600_000, "10m"),
  retention: duration(36_500 * DAY_MS, "36500d"),
  maxBacklogAge: duration(36_500 * DAY_MS, "36500d"),
  defaultOrdering: oneOf("strict", "per_object", "none"),
  apiVersion: matching(/^[^\p{Cc}]{1,255}$/u, "one line of at most 255 characters"),
  userAgent: matching(/^[ -~]{1,255}$/, "at most 255 printable ASCII characters"),
  smtpUrl: url("smtps://user:password@mail.example.com", "smtp:", "smtps:"),
  mailFrom: matching(/^[^\p{Cc}]+@[^\p{Cc}]+$/u, "a mail address, like hooks@example.com"),
  publicUrl: readPublicUrl,
  frameOrigins: (text) =>
    list(text).map((origin) =>
      matching(/^https?:\/\/(\*\.)?[\w.-]+(:\d+)?$/, "origins like https://app.example.com")(origin.replace(/\/$/, "")),
    ),
  brandName: matching(/^[^\p{Cc}]{1,80}$/u, "one line of at most 80 characters"),
  brandLogo: readLogo,
  brandColor: readColor,
  docsUrl: url("https://example.com/docs/webhooks", "http:", "https:"),
  webhookDefaults: readWebhookDefaults,
  noticeOrg: matching(/^[ -~]{1,255}$/, "an org's uid"),
  propagateTrace: readFlag,
  logLevel: oneOf("info", "warn", "error", "silent"),
} satisfies Record<SettingName, (text: string) => unknown>;

type HasDefault<Name extends SettingName> = (typeof SETTINGS_HELP)[Name] extends { default: string }
  ? never
  : undefined;
export type Settings = { [Name in SettingName]: ReturnType<(typeof READERS)[Name]> | HasDefault<Name> };

/** Checks the settings and fills in their defaults. An empty value counts as unset. */
export function readSettings(options: SettingOptions): Settings {
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(READERS, name));
  if (unknown) throw new Error(`${unknown} is not a setting. The settings are: ${SETTING_NAMES.join(", ")}.`);
  const entries = SETTING_NAMES.map((name) => {
    const help = SETTINGS_HELP[name];
    const given = options[name] ?? "";
    const written = name === "webhookDefaults" && typeof given === "object" ? JSON.stringify(given) : String(given);
    const text = written.trim() || ("default" in help ? help.default : undefined);
    return [name, text === undefined ? undefined : readNamed<unknown>(variableOf(name), READERS[name], text)];
  });
  const settings = Object.fromEntries(entries) as Settings;
  if (settings.smtpUrl && !settings.mailFrom) throw new Error("INTURN_MAIL_FROM is required with INTURN_SMTP_URL.");
  return settings;
}
