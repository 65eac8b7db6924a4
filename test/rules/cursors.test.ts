import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeCursor, encodeCursor } from "#dist/store/core/paging";

const refused = expect.objectContaining({ code: "invalid_field", field: "cursor" });

test("a cursor is safe in a URL, and is read back only by its own list", () => {
  const check = fc.property(fc.stringMatching(/^[!-~]*$/), fc.maxSafeNat(), (text, number) => {
    const cursor = encodeCursor("list", text, number);
    expect(encodeURIComponent(cursor)).toBe(cursor);
    expect(decodeCursor(cursor, "list", "string", "number")).toEqual([text, number]);
    expect(() => decodeCursor(cursor, "other", "string", "number")).toThrow(refused);
    expect(() => decodeCursor(cursor.slice(0, -2), "list", "string", "number")).toThrow(refused);
  });
  fc.assert(check, { seed: 3 });
});

test("anything else is refused", () => {
  const wrongPlace = fc.jsonValue().filter((value) => !Number.isSafeInteger(value) || Number(value) < 0);
  const encodedJson = fc.json().map((text) => Buffer.from(text).toString("base64url"));
  const cursors = fc.oneof(
    fc.string({ unit: "binary" }),
    encodedJson,
    wrongPlace.map((place) => encodeCursor("list", place)),
  );
  for (const cursor of fc.sample(cursors, { seed: 4, numRuns: 600 }))
    expect(() => decodeCursor(cursor, "list", "number")).toThrow(refused);
});
