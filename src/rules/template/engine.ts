// LiquidJS, made fit for templates that customers write: no files, bounded memory and steps, and exact numbers.
import { createRequire } from "node:module";
import type * as LiquidJs from "liquidjs";
import { stringifyExact } from "../../protocol/exact-json.js";
import { TEMPLATE_LIMITS } from "../../protocol/template.js";
import { isNumber } from "../schema/values.js";
import { minifiedData, parseData, TemplateError, weigh } from "./values.js";
import { Interpolation, TextWriter, toText } from "./writers.js";

type Library = typeof LiquidJs;
type FilterThis = { context: LiquidJs.Context };
type LiquidFilter = (this: FilterThis, value: unknown, ...rest: unknown[]) => unknown;

/** These read files, write HTML, skip the escaping or make a retry differ from the first attempt. */
const DROPPED_TAGS = ["include", "render", "layout", "block", "tablerow"];
const DROPPED_FILTERS = ["raw", "sample", "inspect", "jsonify"];
const ARITHMETIC = new Set(
  "abs at_least at_most ceil divided_by floor minus modulo plus round sum times to_integer".split(" "),
);

/** What one rendering has used. LiquidJS's own limits miss what loops write, and lists that hold each other. */
class Budget {
  #steps = 0;
  #memory = 0;

  constructor(
    readonly data: string,
    private readonly mostMemory: number,
  ) {}

  /** LiquidJS calls this before each part of a template. */
  check(): void {
    if (++this.#steps > TEMPLATE_LIMITS.templateSteps)
      throw new TemplateError(
        `it takes more than the limit of ${TEMPLATE_LIMITS.templateSteps} steps. Shorten its loops`,
      );
  }

  /** LiquidJS calls this before it makes so many characters or items. */
  use(count: number): void {
    if (count > 0) this.#memory += count;
    if (this.#memory > this.mostMemory || count > TEMPLATE_LIMITS.renderedBytes)
      throw new TemplateError("it needs more than the limit of memory. Work on a smaller part of the event");
  }

  /** No value is made that would be too large as text, so nothing that prints one needs a limit of its own. */
  keep(value: unknown): void {
    this.use(weigh(value, TEMPLATE_LIMITS.renderedBytes));
  }
}

const budgetOf = (context: LiquidJs.Context) => context.memoryLimit as unknown as Budget;
const isRounded = (value: unknown) => isNumber(value) && !(Math.abs(Number(value)) <= Number.MAX_SAFE_INTEGER);

function guarded({ toValueSync }: Library, name: string, filter: LiquidFilter): LiquidFilter {
  return function (...operands) {
    let result: unknown;
    try {
      result = toValueSync(filter.apply(this, operands));
    } catch (error) {
      throw error instanceof TemplateError ? error : new TemplateError(`\`${name}\` cannot work on what it was given`);
    }
    if (ARITHMETIC.has(name) && [result, ...operands].some(isRounded))
      throw new TemplateError(`\`${name}\` has no exact result, since a number is too large or divided by 0`);
    if (result !== operands[0]) budgetOf(this.context).keep(result);
    return result;
  };
}

function createLiquid(library: Library): LiquidJs.Liquid {
  /** Other filters take it as the text that it is. */
  class JsonText extends library.Drop {
    readonly #text: string;

    constructor(text: string) {
      super();
      this.#text = text;
    }

    override valueOf(): string {
      return this.#text;
    }

    override toString(): string {
      return this.#text;
    }
  }

  class Capture extends library.CaptureTag {
    override *render(context: LiquidJs.Context): Generator<unknown, void, string> {
      const text = yield this.liquid.renderer.renderTemplates(this.templates, context, new TextWriter());
      budgetOf(context).keep(text);
      (context.bottom() as Record<string, unknown>)[this.variable] = text;
    }
  }

  const interpolate = (value: unknown) =>
    new Interpolation(toText(library.toValue(value)), value instanceof JsonText || typeof value === "boolean");
  const liquid = new library.Liquid({
    templates: {},
    strictFilters: true,
    timezoneOffset: 0,
    locale: "en-US",
    outputEscape: interpolate as never,
  });
  for (const name of DROPPED_TAGS) delete liquid.tags[name];
  for (const name of DROPPED_FILTERS) liquid.unregisterFilter(name);
  liquid.registerTag("capture", Capture);
  for (const [name, filter] of Object.entries(liquid.filters))
    liquid.registerFilter(name, guarded(library, name, filter as LiquidFilter));
  liquid.registerFilter("json", function (value: unknown) {
    const budget = budgetOf(this.context);
    // Parsing puts keys that look like numbers first, so the whole is taken as it was published.
    const isWhole = typeof value === "object" && value === parseData(budget.data);
    const text = isWhole ? minifiedData(budget.data) : stringifyExact(library.toValue(value));
    budget.keep(text);
    return new JsonText(text);
  });
  return liquid;
}

/** A parsed template. It renders over `variables` and the event's `data`, given as JSON text. */
export type Render = (variables: object, data: string, writer: TextWriter, mostMemory: number) => string;

function createEngine(library: Library) {
  const liquid = createLiquid(library);

  /** Has each part tell the writer its line, so that a result that is not JSON can be traced back. */
  class LineParser extends library.Parser {
    #offset = 0;
    #line = 1;
    #tags = 0;

    override parseToken(token: LiquidJs.TopLevelToken, rest: LiquidJs.TopLevelToken[]) {
      const trimmed = library.TypeGuards.isHTMLToken(token) ? token.trimLeft : 0;
      for (; this.#offset < token.begin + trimmed; this.#offset++) if (token.input[this.#offset] === "\n") this.#line++;
      const line = this.#line;
      // Parsing runs beside other orgs' work, and tags are what it spends its time on.
      if (!library.TypeGuards.isHTMLToken(token) && ++this.#tags > TEMPLATE_LIMITS.templateTags)
        throw new TemplateError(`it has more than the limit of ${TEMPLATE_LIMITS.templateTags} tags. Use a loop`, line);
      const part: LiquidJs.Template = super.parseToken(token, rest);
      const render = part.render.bind(part);
      part.render = (context, writer) => {
        (writer as TextWriter).line = line;
        return render(context, writer);
      };
      return part as LiquidJs.Tag;
    }
  }

  function explain(error: unknown, describe: (cause: Error) => string): TemplateError {
    if (!(error instanceof library.LiquidError))
      return error instanceof TemplateError ? error : new TemplateError(describe(error as Error));
    const cause = error.originalError ?? error;
    return new TemplateError(
      cause instanceof TemplateError ? cause.message : describe(cause),
      error.token.getPosition()[0],
    );
  }

  function render(parts: LiquidJs.Template[], ...[variables, data, writer, mostMemory]: Parameters<Render>): string {
    const budget = new Budget(data, mostMemory) as never;
    const context = new library.Context(
      { ...variables, data: parseData(data) },
      liquid.options,
      { sync: true },
      { memoryLimit: budget, renderLimit: budget, liquid },
    );
    try {
      library.toValueSync(liquid.renderer.renderTemplates(parts, context, writer));
    } catch (error) {
      throw explain(error, () => "it cannot work on a value that it was given");
    }
    return writer.finish();
  }

  /** Throws a TemplateError, as does what it gives. */
  return (source: string): Render => {
    try {
      const parts = new LineParser(liquid).parse(source);
      return (...given) => render(parts, ...given);
    } catch (error) {
      throw explain(error, (cause) =>
        cause instanceof RangeError
          ? "it is nested too deeply"
          : cause.message.replace(/, line:\d+, col:\d+$/, "").slice(0, 200),
      );
    }
  };
}

let parse: ReturnType<typeof createEngine> | undefined;

/** LiquidJS is loaded only once a webhook has a template. */
export function loadParser(): ReturnType<typeof createEngine> {
  parse ??= createEngine(createRequire(import.meta.url)("liquidjs"));
  return parse;
}
