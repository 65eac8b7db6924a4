import fc from "fast-check";
import { expect, test } from "vitest";
import { minify, sliceData, stringifyWithData } from "#dist/protocol/raw-json";

const RUNS = { seed: 1, numRuns: 500 };

// Documents are built as text, with a NUL wherever white space may stand, since JSON.stringify writes only one spelling.
const pieces = fc.constantFrom(...String.raw`data \" \\ \u0000 \ud800 { } [ ] , : ą 😀`.split(" "), " ", "\u00a0");
const string = fc.array(pieces, { maxLength: 5 }).map((parts) => `"${parts.join("")}"`);
const key = fc.oneof(fc.constantFrom('"data"', String.raw`"d\u0061ta"`, '"__proto__"', '"Data"'), string);
const scalar = fc.oneof(string, fc.constantFrom("9007199254740993", "1.10", "-0", "1e400", "true", "null"));
const wrap = (open, items, close) => `${open}\0${items.join("\0,\0")}\0${close}`;
const { value, object }: any = fc.letrec((tie: any) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    scalar.map((text) => ({ text })),
    tie("array"),
    tie("object"),
  ),
  array: fc.array(tie("value"), { maxLength: 3 }).map((items: any[]) => ({
    text: wrap(
      "[",
      items.map(({ text }) => text),
      "]",
    ),
  })),
  object: fc.array(fc.tuple(key, tie("value")), { maxLength: 4 }).map((members: any[]) => ({
    text: wrap(
      "{",
      members.map(([name, { text }]) => `${name}\0:\0${text}`),
      "}",
    ),
    data: members.filter(([name]) => JSON.parse(name) === "data").map(([, member]) => member),
  })),
}));
const space = fc.constantFrom("", " ", "\r\n\t");
const spaced = (text, gap) => text?.replaceAll("\0", gap);
const sliceOf = ({ data }, gap) => ({
  text: spaced(data.at(-1)?.text, gap),
  isValid: data.length > 0,
  repeated: data.length > 1,
});

test("data is cut out as written, and is the member that JSON.parse reads", () => {
  const property = fc.property(object, space, (document: any, gap) => {
    const json = spaced(`\0${document.text}\0`, gap);
    const slices = sliceData(json, 1);
    expect(slices).toMatchObject([sliceOf(document, gap)]);
    expect(slices[0].text && JSON.parse(slices[0].text)).toEqual(JSON.parse(json).data);
  });
  fc.assert(property, RUNS);
});

test.each(["1 2", "[1,]", '{"a":1,}', "01", '"\\x"', ""])("data of %j is found, and marked invalid", (data) => {
  expect(sliceData(`{"data":${data},"type":"a"}`, 1)).toMatchObject([{ text: data, isValid: false }]);
});

test("each item of a batch gets its own slice", () => {
  const property = fc.property(fc.array(object, { maxLength: 4 }), space, (items: any[], gap) => {
    const json = spaced(
      wrap(
        '{"events":[',
        items.map(({ text }) => text),
        "]}",
      ),
      gap,
    );
    expect(sliceData(json, 3)).toMatchObject(items.map((item) => sliceOf(item, gap)));
  });
  fc.assert(property, RUNS);
});

test("minifying drops the space between tokens and nothing else", () => {
  const property = fc.property(value, space, ({ text }: any, gap) => {
    expect(minify(spaced(`\0${text}\0`, gap))).toBe(spaced(text, ""));
  });
  fc.assert(property, RUNS);
});

test("data that is spliced in comes out the same", () => {
  const property = fc.property(fc.constantFrom({}, { a: undefined }, { a: '"}' }), value, (fields, { text }: any) => {
    const data = spaced(text, " ");
    const json = stringifyWithData(fields, data);
    expect(JSON.parse(json)).toEqual({ ...fields, data: JSON.parse(data) });
    expect(sliceData(json, 1)[0].text).toBe(data);
  });
  fc.assert(property, RUNS);
});
