import { expect, test } from "vitest";
import { createRedactor, originOf } from "#dist/rules/redaction";

const URL = "https://chat.example/services/T1/B2/tok3n-of-path?key=tok3n-of-query&name=caf%C3%A9";

test.each([
  ["Cannot POST /services/T1/B2/tok3n-of-path", "Cannot POST [redacted]"],
  [`moved to ${URL}`, "moved to https://chat.example[redacted]"],
  [String.raw`{"path":"\/services\/T1\/B2\/tok3n-of-path"}`, '{"path":"[redacted]"}'],
  ["<p>key=tok3n-of-query&amp;name=café</p>", "<p>[redacted]</p>"],
  ["/login?next=%2Fservices%2FT1%2FB2%2Ftok3n-of-path", "/login?next=[redacted]"],
  ['{"key":"tok3n-of-query"}', '{"key":"[redacted]"}'],
  ["no such token: h3ader-token", "no such token: [redacted]"],
  ["cut short at /services/T1/B2/tok3n-o", "cut short at [redacted]"],
  ["all services are down", "all services are down"],
])("%s reads %s", (echo, shown) => {
  expect(createRedactor([URL], ["Bearer h3ader-token"])(echo)).toBe(shown);
});

test("a short path is hidden only where it stands alone", () => {
  expect(createRedactor(["https://x.example/"])("a/b")).toBe("a/b");
  const redact = createRedactor(["https://x.example/a"]);
  expect(redact("<a>POST /a, not /about</a>")).toBe("<a>POST [redacted], not /about</a>");
  expect(redact("/a".repeat(2048)).length).toBeLessThan(4200);
});

test("of hundreds of words in a header, only the whole and the longest are looked for", () => {
  const words = Array.from({ length: 500 }, (_, index) => `word-${1000 + index}`);
  const value = [...words, "the-longest-token-1"].join(" ");
  const redact = createRedactor([], [value]);
  expect([redact(value), redact("bad the-longest-token-1")]).toEqual(["[redacted]", "bad [redacted]"]);
  expect(words.filter((word) => redact(word) !== word)).toHaveLength(31);
});

test("an origin has no credentials, path or query, in any scheme", () => {
  expect(["https://u:p@x.example:443/a?b", "amqps://u:p@[::1]:5671/vhost"].map(originOf)).toEqual([
    "https://x.example",
    "amqps://[::1]:5671",
  ]);
});
