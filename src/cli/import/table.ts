import { isKind, type Kind, ROW_SCHEMAS, typesOf } from "./row-schemas.js";

export interface ColumnOptions {
  /** Fields, each with the heading of the column that holds it. */
  column?: Record<string, string> | undefined;
  ignore?: string[] | undefined;
}

const FIELDS = new Set([
  "kind",
  "org_name",
  ...Object.values(ROW_SCHEMAS).flatMap(({ properties }) => Object.keys(properties)),
]);

/** Usual names of columns. Each counts only if no other column gives its field. */
const ALIASES = new Map([
  ["id", "uid"],
  ["org_id", "org"],
  ["customer_id", "org"],
  ["event_types", "events"],
  ["enabled", "active"],
  ["is_active", "active"],
  ["signing_secret", "secret"],
]);

const BOOKKEEPING = ["id", "created_at", "updated_at"];
/** As MySQL and PostgreSQL write a missing value. */
const NO_VALUE = /^(|NULL|null|\\N)$/;
const TRUE = /^(true|t|yes|y|1)$/i;
const FALSE = /^(false|f|no|n|0)$/i;
/** An id that a spreadsheet or a data frame took for a number, as in `1.04E+15` or `1041.0`. */
const REWRITTEN_ID = /^(\d[.,]\d+E\+\d+|\d+[.,]0+)$/i;

/** `Event Types`, `eventTypes` and `event-types` are one heading. */
export function plainHeading(heading: string): string {
  return heading
    .trim()
    .replace(/(?<=[a-z])(?=[A-Z])|[\s-]+/g, "_")
    .toLowerCase();
}

/**
 * The field of each column, or undefined for one to leave out. An unknown column is refused, since passing over one such
 * as `deleted` or `hmac_key` would send to the wrong places or with the wrong secrets.
 */
export function fieldsOfColumns(headings: string[], { column = {}, ignore = [] }: ColumnOptions) {
  const plain = headings.map(plainHeading);
  const named = new Map(Object.entries(column).map(([field, heading]) => [plainHeading(heading), field]));
  for (const [heading, field] of named) {
    if (!FIELDS.has(field))
      throw new Error(`--column names ${field}, which is no field. Use: ${[...FIELDS].join(", ")}.`);
    if (!plain.includes(heading)) throw new Error(`--column names ${heading}, and the file has no such column.`);
  }
  const ignored = ignore.map(plainHeading);
  const given = plain.map((heading) =>
    ignored.includes(heading) ? undefined : (named.get(heading) ?? (FIELDS.has(heading) ? heading : undefined)),
  );
  const fields = plain.map((heading, at) => {
    const alias = ignored.includes(heading) ? undefined : ALIASES.get(heading);
    return given[at] ?? (given.includes(alias) ? undefined : alias);
  });

  const unknown = headings.filter(
    (_, at) => fields[at] === undefined && ![...ignored, ...BOOKKEEPING, ""].includes(plain[at] ?? ""),
  );
  if (unknown.length > 0) {
    throw new Error(
      `These columns are not known: ${unknown.join(", ")}. Say which field each holds with --column FIELD=HEADING, or leave it out with --ignore HEADING.`,
    );
  }
  const twice = fields.find((field, at) => field !== undefined && fields.indexOf(field) !== at);
  if (twice) throw new Error(`Two columns give \`${twice}\`. Rename one, or leave it out with --ignore HEADING.`);
  return fields;
}

function readJson(field: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`\`${field}\` is not valid JSON. Write it as the API takes it.`);
  }
}

/** A JSON array, a PostgreSQL array, or items with commas, semicolons, bars or spaces between them. */
function readList(field: string, text: string): unknown {
  if (text.startsWith("[")) return readJson(field, text);
  const items = text.replace(/^\{(.*)\}$/s, "$1").split(/[\s,;|]+/);
  return items.map((item) => item.replace(/^"(.*)"$/, "$1")).filter(Boolean);
}

function readNumber(field: string, text: string): number {
  if (/^[1-9]\d{0,2}[.,]\d{3}$/.test(text)) {
    throw new Error(`\`${field}\` is ${text}, which could be thousands or a fraction. Write it like 1500 or 1.5.`);
  }
  if (/^\d*[.,]?\d+(e[+-]?\d+)?$/i.test(text)) return Number(text.replace(",", "."));
  throw new Error(`\`${field}\` must be a plain number, like 1500 or 0.5.`);
}

/** Gives a cell the type that its field takes. What fits none is left as it is, for the check to name. */
function readCell(kind: Kind, field: string, cell: unknown): unknown {
  const types = typesOf(kind, field);
  const text = typeof cell === "string" || typeof cell === "number" ? String(cell).trim() : undefined;
  if (text === undefined) return cell;
  if (types.includes("boolean") && (TRUE.test(text) || FALSE.test(text))) return TRUE.test(text);
  if (typeof cell === "number") return cell;
  if (types.includes("array")) return readList(field, text);
  if (types.includes("object")) return /^[[{]/.test(text) ? readJson(field, text) : text;
  if (types.includes("number") || types.includes("integer")) return readNumber(field, text);
  if (["uid", "org", "secret"].includes(field) && REWRITTEN_ID.test(text)) {
    throw new Error(`\`${field}\` is a number that a spreadsheet has rewritten. Export that column as text.`);
  }
  return text;
}

/** A row of a table as a line of JSON Lines would give it. Without a `kind` it is a webhook. */
export function readTableRow(fields: (string | undefined)[], cells: unknown[]): Record<string, unknown> {
  const filled = fields.flatMap((field, at) => {
    const cell = cells[at] ?? "";
    return field === undefined || (typeof cell === "string" && NO_VALUE.test(cell.trim()))
      ? []
      : [[field, cell] as const];
  });
  const { kind: named = "webhook", ...rest } = Object.fromEntries(filled);
  const kind = String(named).trim().toLowerCase();
  if (!isKind(kind)) return { kind };
  const row = Object.fromEntries(Object.entries(rest).map(([field, cell]) => [field, readCell(kind, field, cell)]));
  // A table of webhooks has no rows for their orgs, so each row stands for its org too.
  const standsForOrg = !fields.includes("kind") && row.org !== undefined;
  return { kind, ...(standsForOrg && { org_name: String(row.org) }), ...row };
}
