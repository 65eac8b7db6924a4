import fc from "fast-check";
import { expect, test } from "vitest";
import { matchesPattern, PATTERN_SYNTAX, TYPE_SYNTAX } from "#dist/protocol/patterns";

const RUNS = { seed: 1, numRuns: 2000 };
const words = fc.array(fc.constantFrom("card", "cards", "Card", "webhook"), { minLength: 1, maxLength: 3 });

test("matching agrees with a comparison word by word", () => {
  const property = fc.property(words, words, (stem, type) => {
    const shared = stem.every((word, at) => type[at] === word);
    const matches = (pattern) => matchesPattern(pattern, type.join("."));
    expect(matches(stem.join("."))).toBe(shared && type.length === stem.length);
    expect(matches(`${stem.join(".")}.*`)).toBe(shared && type.length > stem.length);
    expect(matches("*")).toBe(type[0] !== "webhook" || type.length === 1);
  });
  fc.assert(property, RUNS);
});

test("the syntax takes words between dots, and in a pattern a star as the last", () => {
  const isWord = (part) => part !== "" && [...part].every((character) => "a_-/:".includes(character));
  const property = fc.property(fc.string({ unit: fc.constantFrom(..."aa_-/:..* \né"), maxLength: 6 }), (text) => {
    const parts = text.split(".");
    expect(new RegExp(TYPE_SYNTAX).test(text)).toBe(parts.every(isWord));
    expect(new RegExp(PATTERN_SYNTAX).test(text)).toBe(
      (parts.at(-1) === "*" ? parts.slice(0, -1) : parts).every(isWord),
    );
  });
  fc.assert(property, RUNS);
});
