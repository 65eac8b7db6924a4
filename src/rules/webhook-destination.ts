import type { DestinationSettings, DestinationType } from "../protocol/api/destination-settings.js";
import { invalidField } from "../protocol/problem.js";
import type { SigningKey } from "../protocol/secrets.js";
import { signatureHeaderNames } from "../protocol/wire.js";
import { REDACTED } from "./redaction.js";
import type { VisibleSettings, WebhookConfig } from "./webhook-config.js";

/** AMQP gives these names one byte for their length. */
const LONGEST_AMQP_NAME = 255;

const FIELDS: Record<DestinationType, string[]> = {
  http: [],
  sqs: ["region", "access_key_id", "secret_access_key"],
  amqp: ["exchange", "routing_key"],
};

export const isFifoQueue = (url: string) => /\.fifo\/?$/.test(new URL(url).pathname);

function required(field: string, text: string | undefined, pattern: RegExp, example: string): string {
  const value = text?.trim() ?? "";
  if (!pattern.test(value)) throw invalidField(`destination.${field}`, `must be given, and look like ${example}.`);
  return value;
}

function amqpName(field: string, text: string): string {
  if (Buffer.byteLength(text) > LONGEST_AMQP_NAME)
    throw invalidField(`destination.${field}`, `is longer than ${LONGEST_AMQP_NAME} bytes. Shorten it.`);
  return text.trim();
}

/** Gives the form that is stored in clear. Throws a Problem if the fields do not fit the type. */
export function readDestination(given: DestinationSettings): DestinationSettings {
  const stray = Object.keys(given).find((field) => field !== "type" && !FIELDS[given.type].includes(field));
  if (stray) throw invalidField(`destination.${stray}`, `is not a field of the type ${given.type}. Leave it out.`);
  if (given.type === "http") return given;
  if (given.type === "sqs") {
    return {
      type: given.type,
      region: required("region", given.region, /^[a-z0-9-]{1,64}$/, "eu-west-1"),
      access_key_id: required("access_key_id", given.access_key_id, /^[\w.-]{1,128}$/, "AKIAIOSFODNN7EXAMPLE"),
      secret_access_key: REDACTED,
    };
  }
  const { type, exchange, routing_key } = given;
  if (exchange === undefined) throw invalidField("destination.exchange", 'is required. The default exchange is "".');
  return {
    type,
    exchange: amqpName("exchange", exchange),
    ...(typeof routing_key === "string" && { routing_key: amqpName("routing_key", routing_key) }),
  };
}

function checkQueue({ settings, secrets }: WebhookConfig): void {
  const unusable = { batch: settings.batch, headers: settings.headers, auth: secrets.credentials?.auth };
  for (const [field, value] of Object.entries(unusable)) {
    if (value) throw invalidField(field, "is only for HTTP. A queue gets one message for each event: set it to null.");
  }
  checkQueueKey(settings, secrets.keys.current);
}

/** Throws a Problem if this key would leave a queue's messages unsigned. */
export function checkQueueKey(settings: VisibleSettings, key: SigningKey): void {
  if (settings.destination.type !== "http" && !signatureHeaderNames(settings, key).includes("webhook-signature"))
    throw invalidField("secret", "cannot sign `webhook-signature`, a queue's only signature. Use a whsec_ secret.");
}

function checkSqs({ settings, secrets: { target } }: WebhookConfig): void {
  if (target.authorization) throw invalidField("url", "has credentials, which SQS does not take. Remove them.");
  if (new URL(target.url).pathname === "/")
    throw invalidField(
      "url",
      "must be the queue's, like https://sqs.eu-west-1.amazonaws.com/123456789012/events.fifo.",
    );
  if (!isFifoQueue(target.url) && settings.ordering !== "none")
    throw invalidField(
      "ordering",
      "must be `none` for a standard SQS queue, which keeps no order. Or use a FIFO queue.",
    );
}

/** Throws a Problem if the destination does not fit the URL or the other settings. */
export function checkDestination(config: WebhookConfig): void {
  const { type } = config.settings.destination;
  const isAmqpUrl = config.secrets.target.url.startsWith("amqp");
  if (type === "amqp" && !isAmqpUrl) throw invalidField("url", "must start with amqps:// for an AMQP destination.");
  if (type !== "amqp" && isAmqpUrl)
    throw invalidField("url", "must start with https://, unless `destination` has the type `amqp`.");
  if (type !== "http") checkQueue(config);
  if (type === "sqs") checkSqs(config);
}
