export function formatCount(count: number): string {
  return count.toLocaleString("en");
}

export function countOf(count: number, one: string, many = `${one}s`): string {
  return `${formatCount(count)} ${count === 1 ? one : many}`;
}

export function formatLatency(millis: number | null): string {
  if (millis === null) return "–";
  return millis < 1000 ? `${Math.round(millis)} ms` : `${(millis / 1000).toFixed(1)} s`;
}

export function formatMoment(time: string): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

export function capitalize(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function withoutScheme(url: string): string {
  return url.replace(/^https?:\/\//, "");
}

/** A `datetime-local` input holds the viewer's wall-clock time, without a zone. */
export function toLocalInput(millis: number): string {
  return new Date(millis - new Date(millis).getTimezoneOffset() * 60_000).toJSON()?.slice(0, 16) ?? "";
}

export function fromLocalInput(text: string): string | undefined {
  return new Date(text).toJSON() ?? undefined;
}

export function shellQuoted(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}
