import { sliceData, stringifyWithData } from "../protocol/raw-json.js";

/** JSON that is sent exactly as written. Make one with `jsonText`. */
export class JsonText {
  readonly #text: string;

  constructor(text: string) {
    // Anything but one whole value could add fields to the request around it.
    JSON.parse(text);
    this.#text = text;
  }

  toString(): string {
    return this.#text;
  }

  toJSON(): never {
    throw new TypeError(
      "jsonText() stands for the whole of a `data`, `schema` or `example`, and cannot be a part of another value.",
    );
  }
}

/** Marks an event's `data`, or a type's `schema` or `example`, as JSON text, so that `9007199254740993` and `1.10` arrive as they are. */
export function jsonText(text: string): JsonText {
  return new JsonText(text);
}

export function stringifyEvent(event: { data?: unknown } | JsonText): string {
  if (event instanceof JsonText) return event.toString();
  const { data, ...fields } = event;
  return data instanceof JsonText ? stringifyWithData(fields, data.toString()) : JSON.stringify(event);
}

export function parseEvent(text: string): unknown {
  return { ...JSON.parse(text), data_text: sliceData(text, 1)[0]?.text };
}

export function parseEventPage(text: string): unknown {
  const page: { data: object[] } = JSON.parse(text);
  const slices = sliceData(text, 3);
  return { ...page, data: page.data.map((event, index) => ({ ...event, data_text: slices[index]?.text })) };
}
