import type { WebhookDefaults } from "../protocol/api/webhook-defaults.js";

interface Help {
  meaning: string;
  default?: string;
  /** A secret has no flag, since any user of the machine can read a command line. */
  secret?: true;
}

export const SETTINGS_HELP = {
  host: { meaning: "the address that the API and console listen on", default: "127.0.0.1" },
  port: { meaning: "their port; 0 picks a free one", default: "7117" },
  dataDir: { meaning: "the folder of the SQLite file and generated keys", default: "./inturn-data" },
  databaseUrl: { meaning: "a postgres:// URL, which replaces SQLite" },
  operatorKey: { meaning: "an operator's API key; without it the first start generates one", secret: true },
  encryptionKey: { meaning: "32 bytes in base64 that encrypt stored secrets", secret: true },
  allowNetworks: { meaning: "CIDRs that orgs marked allow_private may send to", default: "" },
  allowHttp: { meaning: "accept plain http to public addresses", default: "false" },
  destinations: { meaning: "the types of destination that webhooks may have: http, sqs, amqp", default: "http" },
  proxyUrl: { meaning: "an HTTP proxy that all deliveries go through" },
  retrySchedule: { meaning: "pauses between attempts", default: "1m,5m,30m,2h,5h,10h,24h,24h" },
  deliveryTimeout: { meaning: "one deadline for an attempt, from look-up to the answer's headers", default: "10s" },
  retention: { meaning: "how long the feed and the delivery log keep things", default: "30d" },
  maxBacklogAge: { meaning: "disable a webhook that has been paused this long" },
  defaultOrdering: { meaning: "the ordering of new webhooks: strict, per_object or none", default: "strict" },
  apiVersion: { meaning: "the api_version of events that give none", default: "1" },
  userAgent: { meaning: "the User-Agent of deliveries", default: "Inturn" },
  smtpUrl: { meaning: "the mail server for notices to org admins" },
  mailFrom: { meaning: "the sender of that mail" },
  publicUrl: { meaning: "where people reach this server, for links" },
  frameOrigins: { meaning: "origins that may embed the console", default: "" },
  brandName: { meaning: "your own name for the console, the API reference and mail" },
  brandLogo: { meaning: "the file of your logo: SVG, PNG, JPEG or WebP" },
  brandColor: { meaning: "your colour in hex, for links and buttons" },
  docsUrl: { meaning: "your own documentation, which the console and mail link to" },
  webhookDefaults: { meaning: "JSON of the settings that new webhooks start with" },
  noticeOrg: { meaning: "the uid of an org whose webhooks get every org's notices" },
  propagateTrace: { meaning: "send receivers a traceparent header", default: "false" },
  logLevel: { meaning: "info, warn, error or silent", default: "info" },
} as const satisfies Record<string, Help>;

export type SettingName = keyof typeof SETTINGS_HELP;
export const SETTING_NAMES = Object.keys(SETTINGS_HELP) as SettingName[];

/** Settings as a program gives them: each as its environment variable would be written, or as a number, flag or list. */
export type SettingOptions = {
  [Name in SettingName]?:
    | string
    | (Name extends "webhookDefaults" ? WebhookDefaults : number | boolean | readonly string[])
    | undefined;
};

export function variableOf(name: SettingName): string {
  return `INTURN_${name.replace(/[A-Z]/g, "_$&").toUpperCase()}`;
}

export function flagOf(name: SettingName): string {
  return `--${name.replace(/[A-Z]/g, "-$&").toLowerCase()}`;
}

export function settingsFromEnvironment(env: NodeJS.ProcessEnv): SettingOptions {
  return Object.fromEntries(SETTING_NAMES.map((name) => [name, env[variableOf(name)]]));
}
