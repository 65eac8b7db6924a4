import type { TObject } from "@sinclair/typebox";
import { DELIVERY_FORMATS, mediaTypeOf } from "../../protocol/api/wire-formats.js";

/** What surrounds an event's data in one wire format. */
export interface Envelope {
  mediaType: string;
  /** Absent if the body is the data itself. */
  body: TObject | undefined;
  /** Those that a receiver verifies. The others go by names that each webhook chooses. */
  headers: { name: string; description: string }[];
}

export function envelopeOf(format: keyof typeof DELIVERY_FORMATS): Envelope {
  const { body, headers } = DELIVERY_FORMATS[format];
  return {
    mediaType: mediaTypeOf(DELIVERY_FORMATS[format]),
    body: body.type === "object" ? (body as TObject) : undefined,
    headers: Object.entries(headers.properties)
      .filter(([name]) => name.startsWith("webhook-"))
      .map(([name, { description = "" }]) => ({ name, description })),
  };
}
