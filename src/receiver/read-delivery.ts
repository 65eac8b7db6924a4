import { sliceData } from "../protocol/raw-json.js";
import { DEFAULT_HEADER_PREFIX } from "../protocol/wire-settings.js";
import { Refusal } from "./answers.js";
import { type Facts, readFacts } from "./event.js";
import type { Settings } from "./options.js";
import { bodyBytes, bodyJson, type RawBody } from "./verify/body.js";
import { VerificationError } from "./verify/errors.js";
import { type HeaderSource, readHeader } from "./verify/headers.js";
import { verify, verifyStandard } from "./verify/node.js";

export interface Delivery {
  facts: Facts;
  body: string;
}

/** Turns a request into a verified event, or throws why not. */
export async function readDelivery(body: RawBody, headers: HeaderSource, settings: Settings): Promise<Delivery> {
  const { secrets, verifyOptions, rawBodies, describe } = settings;
  const bytes = bodyBytes(body);
  if (bytes.length > settings.maxBodyBytes) throw new Refusal("too_large");
  // Of a raw delivery, only the standard format signs the id.
  const verified = await (rawBodies ? verifyStandard : verify)(bytes, headers, secrets, verifyOptions);
  const text = verified.text();
  // A raw body has no room to say that it is a test.
  const testHeader = `${verifyOptions.prefix ?? DEFAULT_HEADER_PREFIX.raw}-test`.toLowerCase();
  const raw = rawBodies ? { test: readHeader(headers, testHeader) === "true" } : undefined;
  const facts = readFacts({ json: bodyJson(text), signedId: verified.id, raw, describe });
  if (facts.dataIn === "member" && sliceData(text, 1)[0]?.repeated) {
    throw new VerificationError("invalid_body", "The body has two `data` members, and parsers differ on which counts.");
  }
  return { facts, body: text };
}
