import { readFileSync } from "node:fs";
import { InvalidArgumentError } from "commander";
import { FORM_TYPE, type Template } from "../protocol/template.js";
import { TEMPLATE_STARTERS } from "../protocol/template-starters.js";
import { jsonValue } from "./arguments.js";

const STARTERS = new Map(Object.entries(TEMPLATE_STARTERS).map(([service, body]) => [service.toLowerCase(), body]));

export const TEMPLATE_HELP = `a body of its own: @FILE of JSON in Liquid, form@FILE, {body, content_type}, ${[...STARTERS.keys()].join(", ")}`;

export function templateArgument(text: string): Template {
  const starter = STARTERS.get(text.toLowerCase());
  if (starter) return { body: starter };
  if (text.trimStart().startsWith("{")) return jsonValue(text) as Template;
  const [, isForm, path] = /^(form)?@(.+)$/.exec(text) ?? [];
  if (!path) throw new InvalidArgumentError(`It must be ${TEMPLATE_HELP}.`);
  try {
    return {
      body: new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path)),
      ...(isForm && { content_type: FORM_TYPE }),
    };
  } catch (error) {
    throw new InvalidArgumentError(`It must be a readable file in UTF-8: ${(error as Error).message}`);
  }
}
