import { LIMITS } from "../protocol/limits.js";
import { Problem } from "../protocol/problem.js";
import { type DataSlice, type SliceOptions, sliceData } from "../protocol/raw-json.js";

export interface JsonBody {
  text: string;
  /** The text with each `data` replaced by its index in `data`. */
  envelope: string;
  /** The envelope, parsed. */
  value: unknown;
  data: string[];
}

const utf8 = new TextDecoder("utf-8", { fatal: true });

const EXCEEDED = {
  depth: () =>
    new Problem(
      "too_large",
      `The body is nested deeper than the limit of ${LIMITS.eventDepth} levels. Flatten its \`data\`.`,
    ),
  objects: () =>
    new Problem("too_large", `A batch may hold at most ${LIMITS.batchEvents} \`events\`. Split it.`, "events"),
  others: () =>
    new Problem("too_large", `The body has more values outside \`data\` than ${LIMITS.batchEvents} events can have.`),
};

function limitsAt(level: number): SliceOptions["limits"] {
  return {
    depth: LIMITS.eventDepth,
    objects: LIMITS.batchEvents,
    // Parsed, a small value takes tens of times its text, and an event has about ten. Other bodies are small enough.
    others: level === 1 ? undefined : 50 * LIMITS.batchEvents,
    exceeded: (limit) => EXCEEDED[limit](),
  };
}

export function decodeBody(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes);
  } catch {
    throw new Problem("unreadable_request", "The body is not UTF-8. Send it in that encoding, and uncompressed.");
  }
}

function checkData(text: string, { repeated, isValid }: DataSlice, field: string): void {
  if (repeated)
    throw new Problem(
      "unreadable_request",
      `The body has a duplicate key: \`${field}\` is given twice. Give it once.`,
      field,
    );
  if (text.length * 3 > LIMITS.eventBytes && Buffer.byteLength(text) > LIMITS.eventBytes) {
    throw new Problem(
      "too_large",
      `\`${field}\` is larger than the limit of 1 MiB for an event. Send a reference to the rest.`,
      field,
    );
  }
  // It words the error.
  if (!isValid) JSON.parse(text);
}

/**
 * Parses a body, and keeps the `data` of the objects at `level` as text. Limits are checked before anything is
 * parsed, and no valid `data` is parsed, so that no body can take much memory.
 */
export function readJsonBody(given: string, level: number): JsonBody {
  const text = /^\s*$/.test(given) ? "{}" : given;
  let part = "The body";
  try {
    const data: string[] = [];
    let envelope = "";
    let copied = 0;
    sliceData(text, level, { limits: limitsAt(level) }).forEach((slice, at) => {
      if (slice.text === undefined) return;
      const field = level === 1 ? "data" : `events[${at}].data`;
      part = `\`${field}\``;
      checkData(slice.text, slice, field);
      envelope += text.slice(copied, slice.start) + (data.push(slice.text) - 1);
      copied = slice.end;
    });
    envelope += text.slice(copied);
    if (envelope.length > LIMITS.envelopeBytes)
      throw new Problem("too_large", "The body has more than 3 MiB outside its events' `data`.");
    part = "The body";
    return { text, envelope, value: JSON.parse(envelope), data };
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new Problem(
      "unreadable_request",
      `${part} is not valid JSON: ${error.message.replace(/ in JSON at position.*/, "")}.`,
    );
  }
}
