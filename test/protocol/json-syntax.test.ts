import fc from "fast-check";
import { expect, test } from "vitest";
import { endOfValue, INVALID } from "#dist/protocol/json-syntax";

const isJson = (text: string) => endOfValue(text, 0) === text.length;

function parses(text: string) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

const piece = fc.constantFrom(...'{}[],:"\\ \n\t\0\u00a001-+.eEua/', '"k"', '"k":', "\\u00e9", "true", "null", "");
const agrees = (text: string) => expect(isJson(text), text).toBe(parses(text));

test("agrees with JSON.parse on jumbles of tokens", () => {
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 7 }), (pieces) => void agrees(pieces.join(""))),
    { seed: 1, numRuns: 10_000 },
  );
});

test("agrees with JSON.parse on documents, whole and with one edit", () => {
  fc.assert(
    fc.property(fc.json(), fc.nat(), fc.nat(1), piece, (text, place, dropped, added) => {
      const at = place % text.length;
      agrees(text);
      agrees(text.slice(0, at) + added + text.slice(at + dropped));
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test("stops where the value ends, and at a limit on nesting", () => {
  expect(endOfValue('{"a": [[1], {}] , "b": 2}', 5, 2)).toBe(16);
  expect(endOfValue('{"a": [[1], {}] , "b": 2}', 5, 1)).toBe(INVALID);
});

test("takes a string of half a million escapes", () => {
  expect(isJson(`"${"\\n".repeat(2 ** 19)}"`)).toBe(true);
});
