import { parseMicros } from "./time.js";

const MAX_WAIT_MS = 24 * 3_600_000;
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const TIME = "(?<time>\\d\\d:\\d\\d:\\d\\d)";

/** The three forms of RFC 9110. Date.parse would take `1.5` for a date, and the last form for local time. */
const DATE_FORMS = [
  `\\w{3}, (?<day>\\d\\d?) (?<month>\\w{3}) (?<year>\\d{4}) ${TIME} GMT`,
  `\\w{6,9}, (?<day>\\d\\d)-(?<month>\\w{3})-(?<year>\\d\\d) ${TIME} GMT`,
  `\\w{3} (?<month>\\w{3})  ?(?<day>\\d\\d?) ${TIME} (?<year>\\d{4})`,
].map((form) => new RegExp(`^${form}$`));

/** A two-digit year is the latest with those digits that is at most 50 years ahead. */
function fullYear(digits: string, now: number): number {
  if (digits.length === 4) return Number(digits);
  const latest = new Date(now).getUTCFullYear() + 50;
  return latest - ((latest - Number(digits)) % 100);
}

function parseHttpDate(text: string, now: number): number | undefined {
  const fields = DATE_FORMS.map((form) => form.exec(text)?.groups).find(Boolean);
  if (!fields) return undefined;
  const { day = "", month = "", year = "", time } = fields;
  const monthDigits = String(MONTHS.indexOf(month) + 1).padStart(2, "0");
  const micros = parseMicros(`${fullYear(year, now)}-${monthDigits}-${day.padStart(2, "0")}T${time}Z`);
  return micros === undefined ? undefined : Math.round(micros / 1000);
}

/** The milliseconds that a `Retry-After` header asks to wait, at most 24 hours. A past date counts as absent. */
export function parseRetryAfter(header: string | undefined, now: number): number | undefined {
  if (header === undefined) return undefined;
  const text = header.trim();
  if (/^\d+$/.test(text)) return Math.min(Number(text) * 1000, MAX_WAIT_MS);
  const date = parseHttpDate(text, now);
  return date === undefined || date < now ? undefined : Math.min(date - now, MAX_WAIT_MS);
}
