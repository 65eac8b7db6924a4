import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { parseRetryAfter } from "#dist/protocol/retry-after";

const NOW = Date.UTC(2026, 10, 6, 8, 0, 0);
const DAY = 86_400_000;
vi.stubEnv("TZ", "Asia/Tokyo");

test.each([
  [" 120 ", 120_000],
  ["0", 0],
  ["9".repeat(400), DAY],
  ["Fri, 06 Nov 2026 08:01:00 GMT", 60_000],
  ["Friday, 06-Nov-26 08:01:00 GMT", 60_000],
  ["Fri Nov  6 08:01:00 2026", 60_000],
  ["Fri, 31 Dec 9999 23:59:59 GMT", DAY],
])("header %# asks for its wait", (header, wait) => {
  expect(parseRetryAfter(header, NOW)).toBe(wait);
});

test.each([
  ...[undefined, "", "1.5", "-3", "1e3", "soon", "2027-01-01"],
  ...["Fri, 06 Nov 2026 07:59:59 GMT", "Sunday, 06-Nov-94 08:49:37 GMT"],
  ...["Tue, 31 Nov 2026 08:00:00 GMT", "Fri, 06 Foo 2027 08:00:00 GMT"],
])("%j counts as absent", (header) => {
  expect(parseRetryAfter(header, NOW)).toBeUndefined();
});

test("the three forms of any date agree", () => {
  const property = fc.property(fc.integer({ min: 1e9, max: 4e9 }), fc.nat(100_000), (seconds, ahead) => {
    const date = new Date((seconds + ahead) * 1000);
    const [weekday, day, month, year, time] = date.toUTCString().split(/,? /);
    const longWeekday = ["Sun", "Mon", "Tues", "Wednes", "Thurs", "Fri", "Satur"][date.getUTCDay()];
    for (const form of [
      date.toUTCString(),
      `${longWeekday}day, ${day}-${month}-${year.slice(2)} ${time} GMT`,
      `${weekday} ${month} ${day.replace(/^0/, " ")} ${time} ${year}`,
    ]) {
      expect(parseRetryAfter(form, seconds * 1000)).toBe(Math.min(ahead * 1000, DAY));
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a damaged header gives nothing, or a whole wait of at most a day", () => {
  const sound = fc.constantFrom("120", "Fri, 06 Nov 2026 08:01:00 GMT", "Fri Nov  6 08:01:00 2026");
  const damage = fc.oneof(fc.string({ unit: "binary", maxLength: 3 }), fc.nat(99).map(String));
  const property = fc.property(sound, fc.nat(29), damage, (header, at, text) => {
    const wait = parseRetryAfter(header.slice(0, at) + text + header.slice(at + text.length), NOW);
    return wait === undefined || (Number.isInteger(wait) && wait >= 0 && wait <= DAY);
  });
  fc.assert(property, { seed: 1, numRuns: 3000 });
});
