const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const DURATION = /^(\d{1,15}(?:\.\d+)?) ?(ms|s|m|h|d)$/;
const INSTANT =
  /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?(?:(Z)|([+ -])(\d\d)(?::?(\d\d))?))?$/i;

/** Reads `250ms`, `10s`, `5m`, `2h` or `30d` as milliseconds. */
export function parseDuration(text: string): number | undefined {
  const match = DURATION.exec(text.trim());
  return match ? Math.round(Number(match[1]) * UNIT_MS[match[2] as keyof typeof UNIT_MS]) : undefined;
}

export function formatMillis(millis: number): string {
  return new Date(millis).toISOString();
}

let latest = { second: Number.NaN, text: "" };

/** Every delivery's body holds one, and most in a row fall in the same second, so that part is remembered. */
export function formatMicros(micros: number): string {
  const second = Math.floor(micros / 1_000_000);
  if (second !== latest.second) latest = { second, text: formatMillis(second * 1000).slice(0, -4) };
  return `${latest.text}${String(micros - second * 1_000_000).padStart(6, "0")}Z`;
}

/**
 * Reads a date (midnight UTC) or an RFC 3339 time as microseconds since 1970. A time without a zone is
 * ambiguous, and is refused. A space stands for the `+` that a query string decoded.
 */
export function parseMicros(text: string): number | undefined {
  const match = INSTANT.exec(text.trim());
  if (!match) return undefined;
  const [, date, minute = "00:00", second = "00", fraction = "", , sign, hours = "0", minutes = "0"] = match;
  const local = `${date}T${minute}:${second}`;
  const millis = Date.parse(`${local}Z`);
  // Date.parse rolls 30 February over into March.
  if (Number.isNaN(millis) || !formatMillis(millis).startsWith(local)) return undefined;
  if (Number(hours) > 23 || Number(minutes) > 59) return undefined;
  const offset = (Number(hours) * 60 + Number(minutes)) * (sign === "-" ? -60_000 : 60_000);
  return (millis - offset) * 1000 + Math.ceil(Number(fraction.padEnd(9, "0")) / 1000);
}

const SPAN_UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
] as const;

/** A length of time in its largest units, such as `23 h 59 min`. */
export function formatSpan(seconds: number, unitCount: number): string {
  const first = SPAN_UNITS.findIndex(([, size]) => seconds >= size);
  let rest = seconds;
  const parts = SPAN_UNITS.slice(first, first + unitCount).flatMap(([unit, size]) => {
    const amount = Math.floor(rest / size);
    rest -= amount * size;
    return amount > 0 ? [`${amount} ${unit}`] : [];
  });
  return parts.join(" ") || "0 s";
}
