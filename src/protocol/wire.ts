import { hash } from "node:crypto";
import { decodeAnySecret } from "./secret-format.js";
import { type SigningKey, type SigningKeys, stillValid } from "./secrets.js";
import { legacySigner, type Signer, standardSigner } from "./signers.js";
import { type BodyOptions, bodyText, contentType, sentType, type WireEvent } from "./wire-body.js";
import {
  BATCH_ID_PREFIX,
  type HeaderLayout,
  headerLayout,
  isReservedHeader,
  layoutHeaders,
  SVIX_HEADERS,
  type WireSettings,
} from "./wire-settings.js";

export { feedEventText, type WireEvent } from "./wire-body.js";
export { wireSettingsProblem } from "./wire-problems.js";
export { DEFAULT_HEADER_PREFIX, type HeaderNames, type LegacySignature, type WireSettings } from "./wire-settings.js";

export interface RequestBuilderOptions extends BodyOptions {
  /** The webhook's public id (`wh_…`). Ed25519 signatures cover it, so that they hold for no other webhook. */
  webhookId: string;
  keys: SigningKeys;
  /** The webhook's own headers. Any that would override one of Inturn's is left out. */
  headers: Record<string, string>;
  userAgent: string;
}

export interface WireAttempt {
  deliveryId: number;
  sequence: number;
  number: number;
  test: boolean;
  /** Milliseconds since 1970. */
  now: number;
}

export interface WireRequest {
  /** Names and values in turn. */
  headers: string[];
  body: Buffer;
}

/** `rendered` is the body, if the webhook has a template. */
export type RequestBuilder = (event: WireEvent, attempt: WireAttempt, rendered?: string) => WireRequest;

/** Takes the deliveries in order. `id` is a delivery's own, not its event's. */
export type BatchBuilder = (
  items: readonly { id: number; sequence: number; event: WireEvent }[],
  attempt: Pick<WireAttempt, "test" | "now">,
) => WireRequest;

function signatureHeaders(keys: SigningKey[], webhookId: string, { legacySignature, svix }: HeaderLayout) {
  const headers: { name: string; sign: Signer }[] = [];
  const standard = standardSigner(keys, webhookId, svix ? decodeAnySecret : undefined);
  if (standard) headers.push({ name: "webhook-signature", sign: standard });
  // Svix's libraries verify only HMACs, so a private key has no part in their header.
  const secrets = keys.map(({ secret }) => ({ secret }));
  const branded = svix && standardSigner(secrets, webhookId, decodeAnySecret);
  if (branded) headers.push({ name: SVIX_HEADERS.signature, sign: branded });
  if (legacySignature) headers.push({ name: legacySignature.header, sign: legacySigner(keys, legacySignature) });
  return headers;
}

/** The headers that a webhook's newest key signs. */
export function signatureHeaderNames(settings: WireSettings, key: SigningKey): string[] {
  return signatureHeaders([key], "", headerLayout(settings)).map(({ name }) => name);
}

/** Gives the signature headers for a time. They are made anew only when a previous key has expired. */
function signaturesByTime(keys: SigningKeys, webhookId: string, layout: HeaderLayout) {
  const byCount: ReturnType<typeof signatureHeaders>[] = [];
  return (now: number) => {
    const previous = stillValid(keys, now);
    const headers = byCount[previous.length] ?? signatureHeaders([keys.current, ...previous], webhookId, layout);
    byCount[previous.length] = headers;
    return headers;
  };
}

function customHeaders(headers: Record<string, string>, layout: HeaderLayout): string[] {
  const ours = layoutHeaders(layout);
  const byName = new Map(Object.entries(headers).map((header) => [header[0].toLowerCase(), header]));
  return [...byName].flatMap(([name, header]) => (isReservedHeader(name) || ours.includes(name) ? [] : header));
}

/** Gives the function that adds to a body the headers that do not depend on its events: the fixed and the signed. */
function createSealer(options: RequestBuilderOptions, layout: HeaderLayout, isBatch = false) {
  const fixed = ["Content-Type", contentType(options.settings, isBatch), "User-Agent", options.userAgent];
  fixed.push(...customHeaders(options.headers, layout));
  const signaturesAt = signaturesByTime(options.keys, options.webhookId, layout);
  return (id: string, text: string, now: number): WireRequest => {
    const body = Buffer.from(text);
    const timestamp = String(Math.floor(now / 1000));
    const headers = [...fixed, "webhook-id", id, "webhook-timestamp", timestamp];
    for (const { name, sign } of signaturesAt(now)) headers.push(name, sign(id, timestamp, body));
    if (layout.svix) headers.push(SVIX_HEADERS.id, id, SVIX_HEADERS.timestamp, timestamp);
    if (layout.names.timestamp) headers.push(layout.names.timestamp, timestamp);
    return { headers, body };
  };
}

/** As `createRequestBuilder`, for a webhook with `batch`: the body is an array of the bodies that its events would have. */
export function createBatchBuilder(options: RequestBuilderOptions): BatchBuilder {
  const { webhookId, settings } = options;
  const seal = createSealer(options, headerLayout(settings), true);
  return (items, { test, now }) => {
    // Delivery ids are never reused. Test sends all have 0, and differ by their event's id.
    const digest = hash("sha256", `${webhookId} ${items[0]?.event.id} ${items.map(({ id }) => id)}`).slice(0, 32);
    const bodies = items.map(({ event, sequence }) => bodyText(options, event, sequence, test));
    return seal(BATCH_ID_PREFIX + digest, `[${bodies.join(",")}]`, now);
  };
}

/** Does once all the work that depends on the webhook alone. */
export function createRequestBuilder(options: RequestBuilderOptions): RequestBuilder {
  const { settings } = options;
  const layout = headerLayout(settings);
  const { names } = layout;
  const seal = createSealer(options, layout);

  return (event, attempt, rendered = bodyText(options, event, attempt.sequence, attempt.test)) => {
    const { headers, body } = seal(event.id, rendered, attempt.now);
    if (names.id) headers.push(names.id, event.id);
    if (names.type) headers.push(names.type, sentType(settings, event, attempt.test));
    if (names.delivery) headers.push(names.delivery, String(attempt.deliveryId));
    if (names.attempt) headers.push(names.attempt, String(attempt.number));
    if (names.sequence) headers.push(names.sequence, String(attempt.sequence));
    if (names.test && attempt.test) headers.push(names.test, "true");
    return { headers, body };
  };
}
