import { isJsonObject, stringifyExact } from "../../protocol/exact-json.js";
import { BACKSLASH, endOfValue, QUOTE } from "../../protocol/json-syntax.js";
import { TEMPLATE_LIMITS } from "../../protocol/template.js";
import { findJsonError } from "./json-error.js";
import { JSON_NUMBER, TemplateError } from "./values.js";

/** What a `{{ … }}` gives, as opposed to the template's own text. It is escaped where it lands. */
export class Interpolation {
  constructor(
    readonly text: string,
    /** It comes from the `json` filter, or is true or false, and so may stand outside quotes. */
    readonly isJson: boolean,
  ) {}
}

/** As Liquid prints values, but an object as JSON. */
export function toText(value: unknown): string {
  if (Array.isArray(value)) return value.map(toText).join("");
  return isJsonObject(value) ? stringifyExact(value) : String(value ?? "");
}

const tooLarge = () =>
  new TemplateError(`the body would be larger than the limit of ${TEMPLATE_LIMITS.renderedBytes >> 20} MiB`);

/** Gathers text as it is, for `capture`, which is escaped when it is put in the body. LiquidJS calls it an emitter. */
export class TextWriter {
  buffer = "";
  /** The template's line at which the next write starts. */
  line = 1;

  write(part: unknown): void {
    this.buffer += part instanceof Interpolation ? this.escape(part) : this.literal(String(part));
    if (this.buffer.length > TEMPLATE_LIMITS.renderedBytes) throw tooLarge();
  }

  finish(): string {
    if (Buffer.byteLength(this.buffer) > TEMPLATE_LIMITS.renderedBytes) throw tooLarge();
    return this.buffer;
  }

  protected literal(text: string): string {
    return text;
  }

  protected escape({ text }: Interpolation): string {
    return text;
  }
}

export class FormWriter extends TextWriter {
  /** Line breaks and indents only lay the template out. A form spells those that it means as %0A. */
  protected override literal(text: string): string {
    return text.replace(/[\r\n][\r\n\t ]*/g, "");
  }

  protected override escape({ text }: Interpolation): string {
    return new URLSearchParams([["", text]]).toString().slice(1);
  }
}

export class JsonWriter extends TextWriter {
  #place: "between" | "string" | "escape" = "between";
  /** The body without the contents of its values, which are JSON already. It is the quicker to check. */
  #outline = "";
  /** For each write, its offset in the body and its line in the template. */
  readonly #offsets: number[] = [];
  readonly #lines: number[] = [];

  override write(part: unknown): void {
    this.#offsets.push(this.buffer.length);
    this.#lines.push(this.line);
    super.write(part);
  }

  override finish(): string {
    const json = super.finish();
    if (endOfValue(this.#outline, 0) === this.#outline.length) return json;
    const { offset, expected } = findJsonError(json);
    const at = this.#offsets.findLastIndex((start) => start <= offset);
    const breaks = json.slice(this.#offsets[at], offset).split("\n").length - 1;
    throw new TemplateError(`the result is not JSON: expected ${expected}`, (this.#lines[at] ?? 1) + breaks);
  }

  protected override literal(text: string): string {
    for (let at = 0; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (this.#place === "escape") this.#place = "string";
      else if (code === QUOTE) this.#place = this.#place === "string" ? "between" : "string";
      else if (code === BACKSLASH && this.#place === "string") this.#place = "escape";
    }
    this.#outline += text;
    return text;
  }

  protected override escape({ text, isJson }: Interpolation): string {
    if (this.#place === "string") {
      // A mark that is no hex digit, so that a value cannot finish a \u escape.
      this.#outline += "_";
      return JSON.stringify(text).slice(1, -1);
    }
    if (this.#place === "escape") throw new TemplateError("a value follows a lone backslash. Write two");
    // A loop may keep its separator in a variable.
    if (!isJson && !JSON_NUMBER.test(text) && !/^,? ?$/.test(text))
      throw new TemplateError("text stands outside quotes. Put it in quotes, or end it with `| json`");
    this.#outline += /^[[{]/.test(text) ? "[]" : text;
    return text;
  }
}
