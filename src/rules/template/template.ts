import { invalidField } from "../../protocol/problem.js";
import { contentTypeOf, FORM_TYPE, type Template } from "../../protocol/template.js";
import { formatMicros } from "../../protocol/time.js";
import type { WireEvent } from "../../protocol/wire-body.js";
import { loadParser, type Render } from "./engine.js";
import { TemplateError } from "./values.js";
import { FormWriter, JsonWriter } from "./writers.js";

export interface RenderJob {
  template: Template;
  event: WireEvent;
}

export type Rendered = { body: string } | { error: string };

/** Parsed, a template can take a hundred times its text. */
const MOST_REMEMBERED_CHARACTERS = 256 * 1024;

/** A plain map, which stays whole if a time limit stops the code that fills it. */
const parsed = new Map<string, Render>();
let rememberedCharacters = 0;

function parse(source: string): Render {
  const known = parsed.get(source);
  if (known) return known;
  const render = loadParser()(source);
  if (rememberedCharacters > MOST_REMEMBERED_CHARACTERS) {
    parsed.clear();
    rememberedCharacters = 0;
  }
  rememberedCharacters += source.length;
  parsed.set(source, render);
  return render;
}

function describe(error: unknown): string {
  if (!(error instanceof TemplateError)) return ": its result could not be checked.";
  return `${error.line ? ` at line ${error.line}` : ""}: ${error.message}.`;
}

/** LiquidJS reads numbers as doubles, so a comparison with such a one could hold for its neighbour. */
function refuseRoundedNumbers(source: string): void {
  for (const { 0: tag, index } of source.matchAll(/\{[{%](?:[^{]|\{(?![{%]))*?[%}]\}/g)) {
    const numbers = tag.replace(/"[^"]*"|'[^']*'/g, "").match(/(?<![\w.])\d{16,}/g) ?? [];
    if (numbers.every((digits) => Number.isSafeInteger(Number(digits)))) continue;
    const line = source.slice(0, index).split("\n").length;
    throw new TemplateError("a number is too large to read exactly. Put its digits in quotes", line);
  }
}

/** Throws a Problem unless the template can be parsed. */
export function checkTemplate({ body }: Template): void {
  const parser = loadParser();
  try {
    if (body.trim() === "") throw new TemplateError("it is blank");
    parser(body);
    refuseRoundedNumbers(body);
  } catch (error) {
    throw invalidField("template.body", `cannot be read${describe(error)}`);
  }
}

/** It bounds memory and steps, but one step can be slow: callers must limit its time. */
export function renderTemplate({ template, event }: RenderJob): Rendered {
  const variables = {
    id: event.id,
    type: event.type,
    created_at: formatMicros(event.createdAt),
    object: event.objectType === null ? null : { type: event.objectType, id: event.objectId },
  };
  const writer = contentTypeOf(template).startsWith(FORM_TYPE) ? new FormWriter() : new JsonWriter();
  try {
    return { body: parse(template.body)(variables, event.data, writer) };
  } catch (error) {
    return { error: `The template failed${describe(error)}` };
  }
}
