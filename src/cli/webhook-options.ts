import { readFileSync } from "node:fs";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { WebhookPatch } from "../client/index.js";
import { WIRE_FORMATS } from "../protocol/wire-settings.js";
import { commaList, decimalNumber, jsonValue, wholeNumber } from "./arguments.js";
import { TEMPLATE_HELP, templateArgument } from "./template-argument.js";

/** Commander turns a parser's `null` into an empty string, so that stands for it until `settingsFrom`. */
const CLEARED = "";

function orNone(parse: (text: string) => unknown = String) {
  return (text: string) => (text === "none" || text === CLEARED ? CLEARED : parse(text));
}

function header(text: string, earlier: Record<string, string> | typeof CLEARED = {}) {
  if (text === "none") return CLEARED;
  const [, name, value = ""] = /^([^:\s]+)\s*:(.*)$/s.exec(text) ?? [];
  if (!name) throw new InvalidArgumentError('It must be like "X-Team: billing".');
  return { ...(earlier || {}), [name]: value.trim() };
}

const batch = (text: string) => (text.trim().startsWith("{") ? jsonValue(text) : { max_events: wholeNumber(text) });

/** Any user of a machine can read a command line, so settings with secrets can come from a file. */
const jsonOrFile = (text: string) =>
  jsonValue(text.startsWith("@") ? readFileSync(text.slice(1), "utf8").trim() : text);

function settingOptions(): Record<Exclude<keyof WebhookPatch, "active">, Option> {
  const clearable = (flags: string, description: string, parse?: (text: string) => unknown) =>
    new Option(flags, `${description}, or none`).argParser(orNone(parse));
  const choice = (flags: string, description: string, values: readonly string[]) =>
    new Option(flags, description).choices(values);
  return {
    url: new Option("--url <url>", "where deliveries go"),
    events: new Option("--events <patterns>", "such as 'card.*,invoice.paid' or '*'").argParser(commaList),
    uid: clearable("--uid <uid>", "your own name for it"),
    description: clearable("--description <text>", "a note for people"),
    payload: choice("--payload <kind>", "whether deliveries carry the data", ["full", "thin"]),
    format: choice("--format <format>", "the shape of the body", WIRE_FORMATS),
    template: clearable("--template <template>", TEMPLATE_HELP, templateArgument),
    header_prefix: clearable("--header-prefix <prefix>", "the start of Inturn's header names"),
    ordering: choice("--ordering <ordering>", "which deliveries wait for each other", ["strict", "per_object", "none"]),
    max_in_flight: new Option("--max-in-flight <count>", "attempts at once, if not strict").argParser(wholeNumber),
    batch: clearable(
      "--batch <size>",
      `events in one request: 100, or '{"max_events": 100, "max_bytes": 65536}'`,
      batch,
    ),
    rate_limit: clearable("--rate-limit <rate>", "requests a second", decimalNumber),
    retry_schedule: clearable("--retry-schedule <pauses>", "its own pauses, such as 1m,2h", commaList),
    filter: clearable("--filter <json>", `conditions such as '{"data.amount": {"$gt": 100}}'`, jsonValue),
    headers: new Option("--header <header>", "'Name: value', once for each header, or none").argParser(header),
    auth: clearable("--auth <json>", "OAuth2 sign-in as JSON or @FILE", jsonOrFile),
    tls: clearable("--tls <json>", "{cert, key, ca} in PEM, as JSON or @FILE", jsonOrFile),
    destination: new Option("--destination <json>", "an SQS queue or AMQP exchange, as JSON or @FILE").argParser(
      jsonOrFile,
    ),
    legacy_signature: clearable("--legacy-signature <json>", "{header, signed, value, encoding, …}, false", jsonValue),
    header_names: clearable("--header-names <json>", "headers for {id, type, timestamp}", jsonValue),
  };
}

export function addSettingOptions(command: Command, mandatory: string[] = []): Command {
  for (const [field, option] of Object.entries(settingOptions())) {
    command.addOption(option.makeOptionMandatory(mandatory.includes(field)));
  }
  return command;
}

/** The settings that were given, under their names in the API. The server checks their values. */
export function settingsFrom(options: object): WebhookPatch {
  const values = Object.entries(settingOptions()).map(([field, option]) => [
    field,
    Reflect.get(options, option.attributeName()),
  ]);
  const given = values.filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([field, value]) => [field, value === CLEARED ? null : value]));
}

export const signatureSchemeOption = () =>
  new Option("--signature-scheme <scheme>", "how webhook-signature is made").choices(["hmac", "ed25519"]);
