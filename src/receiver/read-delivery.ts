import { sliceData, sliceItems } from "../protocol/raw-json.js";
import { BATCH_ID_PREFIX, DEFAULT_HEADER_PREFIX } from "../protocol/wire-settings.js";
import { Refusal } from "./answers.js";
import { type Arrival, type Facts, readFacts } from "./event.js";
import type { Settings } from "./options.js";
import { bodyBytes, bodyJson, type RawBody } from "./verify/body.js";
import { VerificationError } from "./verify/errors.js";
import { type HeaderSource, readHeader } from "./verify/headers.js";
import { verify, verifyStandard } from "./verify/node.js";

export interface Delivery {
  facts: Facts;
  body: string;
}

function refuse(reason: string): never {
  throw new VerificationError("invalid_body", reason);
}

function readDelivery(body: string, arrival: Arrival): Delivery {
  const facts = readFacts(arrival);
  if (facts.dataIn === "member" && sliceData(body, 1)[0]?.repeated) {
    refuse("The body has two `data` members, and parsers differ on which counts.");
  }
  return { facts, body };
}

/** Turns a request into its verified events, one or a batch of them, or throws why not. */
export async function readDeliveries(body: RawBody, headers: HeaderSource, settings: Settings): Promise<Delivery[]> {
  const { secrets, verifyOptions, rawBodies, describe } = settings;
  const bytes = bodyBytes(body);
  if (bytes.length > settings.maxBodyBytes) throw new Refusal("too_large");
  // Of a raw delivery, only the standard format signs the id.
  const verified = await (rawBodies ? verifyStandard : verify)(bytes, headers, secrets, verifyOptions);
  const text = verified.text();
  const json = bodyJson(text);

  // Being an array proves nothing: an event's own data may be one, and would then pass for events of its choosing.
  if (verified.id?.startsWith(BATCH_ID_PREFIX)) {
    if (!Array.isArray(json)) refuse("The signed id names a batch, but the body is not a JSON array.");
    return sliceItems(text).map((item, index) => readDelivery(item, { json: json[index], describe }));
  }
  if (verified.id === undefined && readHeader(headers, "webhook-id")?.startsWith(BATCH_ID_PREFIX)) {
    refuse("A batch is known by its signed id, and this secret signs none. Rotate it to a whsec_ secret.");
  }

  const { prefix } = verifyOptions;
  const prefixes = prefix ? [prefix] : [DEFAULT_HEADER_PREFIX.standard, DEFAULT_HEADER_PREFIX.compact];
  const markedAsTest = prefixes.some((each) => readHeader(headers, `${each}-test`.toLowerCase()) === "true");
  return [readDelivery(text, { json, signedId: verified.id, raw: rawBodies, markedAsTest, describe })];
}
