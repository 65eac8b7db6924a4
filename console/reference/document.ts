/** As much of OpenAPI 3.1 as Inturn's own document uses. */
export interface Schema {
  $ref?: string;
  title?: string;
  type?: string | string[];
  format?: string;
  description?: string;
  examples?: unknown[];
  enum?: unknown[];
  const?: unknown;
  properties?: Record<string, Schema>;
  required?: string[];
  items?: Schema;
  anyOf?: Schema[];
  oneOf?: Schema[];
  minimum?: number;
  maximum?: number;
  maxLength?: number;
  maxItems?: number;
  "x-pattern-hint"?: string;
}

export interface Parameter {
  name: string;
  in: string;
  required?: boolean;
  description?: string;
  schema?: Schema;
}

export interface Message {
  description?: string;
  content?: Record<string, { schema?: Schema }>;
}

interface OperationObject {
  operationId?: string;
  summary?: string;
  description?: string;
  tags?: string[];
  security?: unknown[];
  parameters?: Parameter[];
  requestBody?: Message;
  responses?: Record<string, Message>;
}

type Paths = Record<string, Record<string, OperationObject>>;

export interface ApiDocument {
  info: { title: string; version: string; description?: string };
  paths: Paths;
  webhooks?: Paths;
}

export interface Entry extends OperationObject {
  slug: string;
  group: string;
  method: string;
  /** Missing for the requests that Inturn sends. */
  path: string | undefined;
}

/** Reads the document, with each `$ref` replaced by what it points at. Its schemas have no cycles. */
export function parseDocument(text: string): ApiDocument {
  const source = JSON.parse(text);
  const resolve = (_key: string, value: Schema | null): unknown => {
    if (typeof value?.$ref !== "string") return value;
    const { $ref, ...overrides } = value;
    const [, ...steps] = $ref.split("/");
    const target = steps.reduce((parent, step) => parent[step], source);
    return { ...JSON.parse(JSON.stringify(target), resolve), ...overrides };
  };
  return JSON.parse(text, resolve);
}

export function listEntries({ paths, webhooks = {} }: ApiDocument): Entry[] {
  const read = (all: Paths, outgoing: boolean) =>
    Object.entries(all).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => ({
        ...operation,
        slug: operation.operationId ?? path,
        group: outgoing ? "What receivers get" : (operation.tags?.[0] ?? "Other"),
        method: method.toUpperCase(),
        path: outgoing ? undefined : path,
      })),
    );
  return [...read(paths, false), ...read(webhooks, true)];
}

export function schemaOf(message: Message | undefined): Schema | undefined {
  return Object.values(message?.content ?? {})[0]?.schema;
}
