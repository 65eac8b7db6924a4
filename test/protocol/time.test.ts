import fc from "fast-check";
import { expect, test } from "vitest";
import { formatMicros, parseDuration, parseMicros } from "#dist/protocol/time";

const RUNS = { seed: 1, numRuns: 1000 };
const MIDNIGHT = Date.UTC(2026, 9, 20) * 1000;
const micros = fc.integer({ min: 0, max: 8e15 });

test.each(["2026-10-20", "2026-10-20T02:00:00+02:00", "2026-10-20T02:00:00 02:00", " 2026-10-20t00:00z\n"])(
  "%j is midnight UTC",
  (text) => expect(parseMicros(text)).toBe(MIDNIGHT),
);

test.each(["", "2026-02-30", "2026-10-20T00:00:00", "2026-10-20T24:00:00Z", "2026-10-20T00:00:00+24:00", "20/10/2026"])(
  "%j is no instant",
  (text) => expect(parseMicros(text)).toBeUndefined(),
);

test("a fraction finer than a microsecond rounds up", () => {
  expect(parseMicros("2026-10-20T00:00:00.000000001Z")).toBe(MIDNIGHT + 1);
});

test("written times read back, and sort as text in the order of time", () => {
  const property = fc.property(micros, micros, (one, other) => {
    expect(parseMicros(formatMicros(one))).toBe(one);
    expect(formatMicros(one) < formatMicros(other)).toBe(one < other);
  });
  fc.assert(property, RUNS);
});

test("offsets are read as Date.parse reads them", () => {
  const digits = (max) => fc.nat(max).map((number) => String(number).padStart(2, "0"));
  const property = fc.property(fc.nat(4e9), fc.constantFrom("+", "-"), digits(23), digits(59), (at, sign, hh, mm) => {
    const text = new Date(at * 1000).toISOString().replace("Z", `${sign}${hh}:${mm}`);
    expect(parseMicros(text)).toBe(Date.parse(text) * 1000);
  });
  fc.assert(property, RUNS);
});

test("a damaged time gives nothing, or a whole number", () => {
  const sound = "2026-10-20T02:00:00.123456+02:00";
  const property = fc.property(fc.nat(sound.length), fc.stringMatching(/^[\d:TZ+ .-]{1,3}$/), (at, text) => {
    const parsed = parseMicros(sound.slice(0, at) + text + sound.slice(at + text.length));
    return parsed === undefined || Number.isInteger(parsed);
  });
  fc.assert(property, RUNS);
});

test("durations need a unit", () => {
  expect(["250ms", "1.5s", " 5m ", "2h", "30d"].map(parseDuration)).toEqual([250, 1500, 300_000, 7_200_000, 2_592e6]);
  for (const text of ["", "10", "-1s", "1w", "1m30s", `${"9".repeat(400)}d`])
    expect(parseDuration(text)).toBeUndefined();
});
