import { type Command, Option } from "commander";
import type { CatalogEntry, Client, JsonText } from "../../client/index.js";
import { declarationText } from "../../protocol/declaration.js";
import { LIMITS } from "../../protocol/limits.js";
import { WIRE_FORMATS } from "../../protocol/wire-settings.js";
import { jsonAsWritten } from "../arguments.js";
import { confirm, yesOption } from "../confirm.js";
import { type WithShared, withClient } from "../connection.js";
import { type Columns, type OutputOptions, printList, printOutcome, printPaced, printRecord } from "../output.js";
import { plural, print } from "../terminal.js";
import { readCatalogFile } from "./catalog-file.js";

// The documents need the API's schemas, which take long to load. Every other command would wait for them.
const WRITERS = {
  openapi: async () => (await import("./openapi.js")).catalogAsOpenApi,
  markdown: async () => (await import("./markdown.js")).catalogAsMarkdown,
  typescript: async () => (await import("./typescript.js")).catalogAsTypeScript,
};

interface TypesOptions extends OutputOptions {
  format?: keyof typeof WRITERS;
  title: string;
  wireFormat: (typeof WIRE_FORMATS)[number];
  push?: string;
}

interface DeclareOptions {
  description?: string;
  deprecated?: boolean;
  schema?: JsonText;
  example?: JsonText;
}

const columns: Columns<CatalogEntry> = {
  TYPE: (entry) => entry.name + (entry.deprecated ? " (deprecated)" : ""),
  SCHEMA: (entry) => (entry.schema === null ? "no" : "yes"),
  DESCRIPTION: (entry) => entry.description,
};

function toJson({ name, description, deprecated, schema_text, example_text }: CatalogEntry): string {
  return declarationText({ name, description, deprecated, schema: schema_text, example: example_text });
}

async function printOrPush(client: Client, options: TypesOptions): Promise<void> {
  if (options.push !== undefined) {
    const types = await readCatalogFile(options.push);
    await client.eventTypes.declareAll(types);
    return printOutcome(`Declared ${plural(types.length, "event type")}.`, { declared: types.length }, options);
  }
  const listed = client.eventTypes.list({ limit: LIMITS.pageItems });
  if (!options.format) return printList(listed, { columns, toJson, empty: "No event types yet." }, options);
  const catalog: CatalogEntry[] = [];
  for await (const entry of listed) catalog.push(entry);
  const [write, { envelopeOf }] = await Promise.all([WRITERS[options.format](), import("./envelope.js")]);
  const text = write(catalog, options.title, envelopeOf(options.wireFormat));
  // Printing escapes control characters, and tabs are common in descriptions.
  for (const line of text.replaceAll("\t", "    ").split(/\r?\n/)) await printPaced(line);
}

export function addCatalogCommands(events: Command): void {
  events
    .command("types")
    .description("list the catalog of event types, print it as a document, or declare it from a file")
    .addOption(new Option("--format <format>", "print it as a document").choices(Object.keys(WRITERS)))
    .option("--title <text>", "the document's title", "Webhook events")
    .addOption(
      new Option("--wire-format <format>", "the format of the deliveries that the document describes")
        .choices(WIRE_FORMATS)
        .default("standard"),
    )
    .addOption(new Option("--push <file>", "declare all its types or none; - is standard input").conflicts("format"))
    .action(withClient(printOrPush));

  events
    .command("declare")
    .description("declare an event type, in place of its earlier declaration")
    .argument("<type>")
    .option("--description <markdown>", "what it tells of")
    .option("--schema <json>", "a JSON Schema that its data must meet", jsonAsWritten)
    .option("--example <json>", "an example of its data", jsonAsWritten)
    .option("--deprecated", "mark it, and stop offering it for new subscriptions")
    .action(
      withClient(async (client, options: WithShared<DeclareOptions>, type: string) => {
        const { description, deprecated, schema, example } = options;
        const entry = await client.eventTypes.declare(type, { description, deprecated, schema, example });
        const { schema_text, example_text, ...fields } = entry;
        if (options.json) print(toJson(entry));
        else printRecord({ ...fields, schema: schema_text, example: example_text }, options);
      }),
    );

  events
    .command("delete-type")
    .description("remove an event type from every catalog; its events remain")
    .argument("<type>")
    .addOption(yesOption())
    .action(
      withClient(async (client, options: WithShared<{ yes?: boolean }>, name: string) => {
        await confirm(`remove ${name} and its declaration from every catalog`, options);
        await client.eventTypes.delete(name);
        printOutcome(`Removed ${name} from the catalog.`, { name }, options);
      }),
    );
}
