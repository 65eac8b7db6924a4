export type HeaderSource =
  | { get(name: string): string | null | undefined }
  | Readonly<Record<string, string | number | readonly string[] | undefined>>;

/** Looks up a header by its lower-case name. A repeated header is joined as HTTP joins it; an empty one is absent. */
export function readHeader(headers: HeaderSource, name: string): string | undefined {
  let value: unknown;
  if (typeof headers.get === "function") value = headers.get(name);
  else {
    const record = headers as Record<string, unknown>;
    value = record[name] ?? record[Object.keys(record).find((key) => key.toLowerCase() === name) ?? name];
  }
  return String(value ?? "").trim() || undefined;
}
