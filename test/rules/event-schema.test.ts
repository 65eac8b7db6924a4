import { Type } from "@sinclair/typebox";
import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseExact, stringifyExact } from "#dist/protocol/exact-json";
import { EventSchema } from "#dist/rules/event-schema";

const draft = (name: string) => `http://json-schema.org/${name}/schema#`;
const read = (schema: unknown) => new EventSchema(typeof schema === "string" ? schema : JSON.stringify(schema));
const tree = Type.Recursive((self) => Type.Object({ below: Type.Array(self) }));
const extended = (anchor: object, reference: object) => ({
  ...anchor,
  $id: "https://example.com/strict",
  $ref: "loose",
  unevaluatedProperties: false,
  $defs: { loose: { ...anchor, $id: "loose", properties: { next: reference } } },
});

test.each<[unknown, string[], string[]]>([
  [{ multipleOf: 0.01 }, ["111848.18", "0", "-0.07", "1e400", "90071992547409931.10"], ["0.001", "111848.181"]],
  [{ multipleOf: 3 }, ["9007199254740993", "3e999999999"], ["9007199254740992", "1e999999999"]],
  ['{"maximum":9007199254740992}', ["9007199254740992.0", "-1e400"], ["9007199254740993", "1e400"]],
  ['{"enum":[9007199254740993,1.10]}', ["9007199254740993", "1.1", "11e-1"], ["9007199254740992", '"1.1"']],
  [{ type: "integer" }, ["1.0", "1e2", "9007199254740993"], ["9007199254740993.5", "1e-400"]],
  [{ uniqueItems: true }, ["[9007199254740992,9007199254740993]"], ["[1,1.0]", '[{"a":1,"b":2},{"b":2,"a":1}]']],
  [{ type: "string", format: "uri" }, ['"https://example.com/café"', '"no uri"'], ["1"]],
  [Type.Tuple([Type.String(), Type.Number()]), ['["a",1]'], ['[1,"a"]', '["a",1,2]', '["a"]']],
  [Type.Object({ a: tree, b: tree }), ['{"a":{"below":[]},"b":{"below":[]}}'], ['{"a":{"below":[1]},"b":1}']],
  [{ pattern: "^\\d{3}\\-\\d{4}$" }, ['"555-0100"'], ['"5550100"']],
  [{ pattern: "^\\p{L}\\-\\\\.$" }, ['"é-\\\\😀"'], ['"p{L}-\\\\a"']],
  [{ pattern: "^{id}$" }, ['"{id}"'], ['"id"']],
  [{ maxLength: 1 }, ['"😀"'], ['"ab"']],
  [{ type: "string", nullable: true }, ["null"], ["1"]],
  [{ required: ["constructor"] }, ['{"constructor":1}'], ["{}"]],
  ['{"properties":{"__proto__":false}}', ['{"toString":1.0}'], ['{"__proto__":1}', '{"__proto__":1.0}']],
  [
    { $schema: draft("draft-07"), $ref: "#/definitions/a", definitions: { a: { minimum: 1 } }, maximum: 1 },
    ["2"],
    ["0"],
  ],
  [{ $schema: draft("draft-06"), if: false, else: false, const: 1 }, ["1"], ["2"]],
  [{ $schema: draft("draft-04"), minimum: 1, exclusiveMinimum: true }, ["1.5"], ["1"]],
  [
    { $ref: "#/components/a%20b", components: { "a b": { $ref: "#n" } }, $defs: { n: { $anchor: "n", const: 1 } } },
    ["1"],
    ["2"],
  ],
  [{ $ref: "https://json-schema.org/draft/2020-12/schema" }, ["{}"], ["1"]],
  [extended({ $dynamicAnchor: "node" }, { $dynamicRef: "#node" }), ['{"next":{}}'], ['{"next":{"x":1}}']],
  [
    { $schema: draft("draft/2019-09"), ...extended({ $recursiveAnchor: true }, { $recursiveRef: "#" }) },
    ['{"next":{}}'],
    ['{"next":{"x":1}}'],
  ],
  [
    { anyOf: [{ properties: { a: { const: 1 } } }, { properties: { b: true } }], unevaluatedProperties: false },
    ['{"a":1,"b":1}'],
    ['{"a":2,"b":1}'],
  ],
  [{ prefixItems: [true], contains: { const: 1 }, unevaluatedItems: false }, ["[0,1,1]"], ["[0,1,2]"]],
])("%j", (text, fitting, breaking) => {
  const schema = read(text);
  expect(schema.findMistake()).toBeNull();
  expect(fitting.map((data) => schema.findFault(data))).toEqual(fitting.map(() => null));
  for (const data of breaking) expect(schema.findFault(data)?.reason, data).toMatch(/^(must|is|repeats) /);
});

test.each([
  [{ $schema: draft("draft-03") }, /draft-07.*leave `\$schema` out/],
  [{ properties: { a: { $ref: "common/user.schema.json" } } }, /`properties.a.\$ref`.*bundle/],
  [{ properties: { a: { required: true } } }, /`properties.a.required` must be a list/],
  [{ $anchor: { toString: 1 }, $schema: { toString: 1 } }, /must be a string/],
  [{ multipleOf: 0 }, /above 0/],
  [{ anyOf: [{ type: "string" }, { not: { $ref: "#" } }] }, /without end/],
])("%j is refused with a remedy", (schema, reason) => {
  expect(read(schema).findMistake().reason).toMatch(reason);
});

test("a fault under a nullable object is named by its field", () => {
  const schema = read({ anyOf: [{ type: "null" }, { type: "object", properties: { 7: { items: { maximum: 1 } } } }] });
  expect(schema.findFault('{"7":[1,2]}')).toEqual({ path: ".7[1]", reason: "must be at most 1." });
});

const name = fc.constantFrom("a", "b", "ab");
const small = fc.integer({ min: 0, max: 3 });
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 2 },
    fc.oneof(small, name, fc.constantFrom(null, true, 1.5)),
    fc.array(tie("value"), { maxLength: 3 }),
    fc.dictionary(name, tie("value"), { maxKeys: 3, noNullPrototype: true }),
  ),
}));

function schemas(isLatest: boolean) {
  return fc.letrec((tie) => {
    const one = tie("schema");
    const several = fc.array(one, { minLength: 1, maxLength: 2 });
    const names = fc.uniqueArray(name, { maxLength: 2 });
    const all = (keywords: string, operand) => keywords.split(" ").map((keyword) => fc.record({ [keyword]: operand }));
    const keyword = fc.oneof(
      ...all("minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength", small),
      ...all("minItems maxItems minProperties maxProperties", small),
      ...all("type", fc.constantFrom("integer", "number", "string", "array", "object", ["null", "boolean"])),
      ...all("not if then else additionalProperties propertyNames items", one),
      ...all("allOf anyOf oneOf", several),
      ...all("properties patternProperties", fc.dictionary(name, one, { maxKeys: 2 })),
      ...all("const", value),
      ...all("enum", fc.array(value, { minLength: 1, maxLength: 3 })),
      ...all("required", names),
      ...all("pattern", name),
      ...all("uniqueItems", fc.boolean()),
      ...(isLatest
        ? [...all("prefixItems", several), ...all("dependentRequired", fc.dictionary(name, names, { maxKeys: 1 }))]
        : [
            fc.record({ items: several, additionalItems: one }),
            ...all("dependencies", fc.dictionary(name, fc.oneof(names, one), { maxKeys: 1 })),
          ]),
    );
    const object = fc.array(keyword, { minLength: 1, maxLength: 3 }).map((parts) => Object.assign({}, ...parts));
    return { object, schema: fc.oneof({ maxDepth: 2 }, fc.boolean(), { arbitrary: object, weight: 5 }) };
  }).object;
}

test.each([
  ["draft-07", Ajv],
  ["draft/2020-12", Ajv2020],
])("it agrees with Ajv on %s", (named, Reference) => {
  const ajv = new Reference({ strict: false, validateSchema: false });
  const values = fc.sample(value, { seed: 1, numRuns: 40 });
  for (const schema of fc.sample(schemas(named !== "draft-07"), { seed: 2, numRuns: 300 })) {
    const [ours, theirs] = [
      read({ $schema: draft(named), ...schema }),
      ajv.compile(JSON.parse(JSON.stringify(schema))),
    ];
    const disputed = values.filter((each) => theirs(each) !== (ours.findFault(JSON.stringify(each)) === null));
    expect([ours.findMistake(), ...disputed], JSON.stringify(schema)).toEqual([null]);
  }
});

test("numbers keep their digits through parsing and writing", () => {
  const number = fc.stringMatching(/^-?(0|[1-9]\d{0,22})(\.0{0,8}\d{1,9})?([eE][+-]?\d{1,3})?$/);
  const check = fc.property(number, fc.json(), (digits, json) => {
    for (const text of [digits, `{"a":[${digits},${json}]}`]) expect(stringifyExact(parseExact(text))).toBe(text);
  });
  fc.assert(check, { seed: 3, numRuns: 2000 });
});
