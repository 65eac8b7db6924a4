import { invalidField } from "../../protocol/problem.js";
import { contentTypeOf, FORM_TYPE, TEMPLATE_LIMITS, type Template } from "../../protocol/template.js";
import { formatMicros } from "../../protocol/time.js";
import type { WireEvent } from "../../protocol/wire-body.js";
import { loadParser, type Render } from "./engine.js";
import { countTerms } from "./plain.js";
import { TemplateError } from "./values.js";
import { FormWriter, JsonWriter } from "./writers.js";

export interface RenderJob {
  template: Template;
  event: WireEvent;
}

export type Rendered = { body: string } | { error: string };

/** Parsed, a template can take a hundred times its text. */
const MOST_REMEMBERED_CHARACTERS = 256 * 1024;

/** Within these a plain template takes a few milliseconds at worst. */
const MOST_PLAIN_WORK = 200_000;
const MOST_PLAIN_MEMORY = 32 * 1024;

/** A bare map, which stays whole if a time limit stops the code that fills it. */
const parsed = new Map<string, { render: Render; terms: number }>();
let rememberedCharacters = 0;

function parse(source: string) {
  const known = parsed.get(source);
  if (known) return known;
  const fresh = { render: loadParser()(source), terms: countTerms(source) };
  if (rememberedCharacters > MOST_REMEMBERED_CHARACTERS) {
    parsed.clear();
    rememberedCharacters = 0;
  }
  rememberedCharacters += source.length;
  parsed.set(source, fresh);
  return fresh;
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
export function renderTemplate(
  { template, event }: RenderJob,
  mostMemory: number = TEMPLATE_LIMITS.templateMemory,
): Rendered {
  const variables = {
    id: event.id,
    type: event.type,
    created_at: formatMicros(event.createdAt),
    object: event.objectType === null ? null : { type: event.objectType, id: event.objectId },
  };
  const writer = contentTypeOf(template).startsWith(FORM_TYPE) ? new FormWriter() : new JsonWriter();
  try {
    return { body: parse(template.body).render(variables, event.data, writer, mostMemory) };
  } catch (error) {
    return { error: `The template failed${describe(error)}` };
  }
}

/** Needs no limit on its time. It gives nothing unless the template is plain, was used before, and succeeds on little. */
export function renderIfPlain(job: RenderJob): Rendered | undefined {
  const terms = parsed.get(job.template.body)?.terms ?? Number.POSITIVE_INFINITY;
  if (terms * Math.max(job.event.data.length, job.template.body.length) > MOST_PLAIN_WORK) return undefined;
  const rendered = renderTemplate(job, MOST_PLAIN_MEMORY);
  return "body" in rendered ? rendered : undefined;
}
