import type { CatalogEntry } from "../../client/index.js";
import { indentJson } from "../../protocol/raw-json.js";
import { type SchemaField, schemaFields } from "../../protocol/schema-fields.js";
import type { Envelope } from "./envelope.js";
import { RECEIVING_GUIDE } from "./receiving-guide.js";

/** More backticks than the text has in a row. */
function fenceFor(text: string, fewest: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), fewest));
}

function code(text: string): string {
  const fence = fenceFor(text, 1);
  return fence.length > 1 ? `${fence} ${text} ${fence}` : fence + text + fence;
}

/** Keeps Markdown, and turns HTML into text, as the console does. Code and links in angle brackets stay as they are. */
function withoutHtml(markdown: string): string {
  const kept = /\\.|(?<!`)(`+)(?!`)(?:(?!\n\s*\n).)*?(?<!`)\1(?!`)|<https?:[^\s<>]*>|</gs;
  return markdown.replace(kept, (found) => (found === "<" ? "&lt;" : found));
}

const plain = (text: string) => text.replace(/[\\`*_[\]<&]/g, "\\$&");
const row = (cells: string[]) =>
  `| ${cells.map((cell) => cell.replace(/\s*[\r\n]\s*/g, " ").replaceAll("|", "\\|")).join(" | ")} |`;

function fieldTable(fields: SchemaField[]): string {
  const rows = fields.map(({ path, type, required, description, rules }) => {
    const notes = [withoutHtml(description ?? ""), rules.length > 0 && `(${plain(rules.join("; "))})`];
    return row([code(path), type, required ? "yes" : "", notes.filter(Boolean).join(" ")]);
  });
  return ["| Field | Type | Required | Description |", "|---|---|---|---|", ...rows].join("\n");
}

function section({ name, description, deprecated, schema_text, example_text }: CatalogEntry) {
  const table = schema_text === null ? undefined : schemaFields(schema_text);
  const fence = fenceFor(example_text ?? "", 3);
  return [
    `### ${code(name)}`,
    deprecated && "**Deprecated.** Do not subscribe to it anew.",
    description && withoutHtml(description),
    table && fieldTable(table.fields),
    table?.complete === false && "It has more fields than are listed here.",
    example_text && `Example data:\n\n${fence}json\n${indentJson(example_text)}\n${fence}`,
  ];
}

function requestSection({ body, headers }: Envelope) {
  const members = body && schemaFields(JSON.stringify(body)).fields.slice(1);
  return [
    "## The request",
    "Each event comes as a `POST` to your URL, with these headers:",
    ["| Header | Meaning |", "|---|---|", ...headers.map((each) => row([code(each.name), each.description]))].join(
      "\n",
    ),
    members ? "Its body is a JSON object:" : "Its body is the event's data, as JSON.",
    members && fieldTable(members.map((field) => ({ ...field, path: field.path.slice("data.".length) }))),
  ];
}

/** A reference page for receivers. */
export function catalogAsMarkdown(catalog: CatalogEntry[], title: string, envelope: Envelope): string {
  const blocks = [`# ${plain(title)}`, ...requestSection(envelope), RECEIVING_GUIDE, "## Event types"];
  return [...blocks, ...catalog.flatMap(section)].filter(Boolean).join("\n\n");
}
