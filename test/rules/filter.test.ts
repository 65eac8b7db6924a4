import fc from "fast-check";
import { expect, test } from "vitest";
import { checkFilter, FilterSubject } from "#dist/rules/filter";

const EVENT = {
  id: "e",
  type: "card.made",
  createdAt: 0,
  orgId: 1,
  apiVersion: "1",
  objectType: "card",
  objectId: "7",
};
const passes = (filter: object, data: unknown) => {
  checkFilter(filter);
  return new FilterSubject({ ...EVENT, data: JSON.stringify(data) }).passes(filter);
};

test.each([
  [{}, true],
  [{ "data.card.status": "verified", type: "card.made", "object.id": "7" }, true],
  [{ "data.card.status": "verified", type: "card" }, false],
  [{ "object.id": 7 }, true],
  [{ "object.id": { $in: [6, 7] } }, true],
  [{ "object.id": { $ne: 7 } }, false],
  [{ "data.n": "5" }, false],
  [{ "data.n": { $gt: 4, $lte: 5 } }, true],
  [{ "data.n": { $lt: 5 } }, false],
  [{ "data.n": { $gte: "4" } }, false],
  [{ "data.none": { $lt: 1 } }, false],
  [{ "data.none": null }, true],
  [{ "data.none": { $exists: true } }, true],
  [{ "data.missing": null }, false],
  [{ "data.missing.deeper": { $ne: 1 } }, true],
  [{ "data.list.1": { $in: ["b", 2] } }, true],
  [{ "data.list": "a" }, true],
  [{ "data.list": "c" }, false],
  [{ "data.list": { $in: ["c", "b"] } }, true],
  [{ "data.list": { $ne: "a" } }, false],
  [{ "data.list": { $ne: "c" } }, true],
  [{ "data.list": { $gte: "a" } }, false],
  [{ "data.nested": 1 }, false],
  [{ created_at: { $lt: "1971" } }, true],
  ...["list.length", "constructor", "__proto__", "card.status.0"].map((path) => [
    { [`data.${path}`]: { $exists: true } },
    false,
  ]),
])("%j gives %s", (filter, expected) => {
  expect(passes(filter, { card: { status: "verified" }, n: 5, none: null, list: ["a", "b"], nested: [[1]] })).toBe(
    expected,
  );
});

test.each([
  [{ status: 1 }, "filter.status"],
  [{ "data..a": 1 }, "filter.data..a"],
  [{ "object.idd": 1 }, "filter.object.idd"],
  [{ "type.name": 1 }, "filter.type.name"],
  [{ data: { status: "x" } }, "filter.data.status"],
  [{ data: [1] }, "filter.data"],
  [{ data: {} }, "filter.data"],
  [{ data: 2 ** 53 }, "filter.data"],
  [{ data: { $in: 1 } }, "filter.data.$in"],
  [{ data: { $exists: "yes" } }, "filter.data.$exists"],
  [{ data: { $gt: null } }, "filter.data.$gt"],
])("%j is refused", (filter, field) => {
  expect(() => checkFilter(filter)).toThrow(expect.objectContaining({ code: "invalid_field", field }));
});

test("any filter is either refused by its field, or answers for any data", () => {
  const operator = fc.constantFrom("$in", "$ne", "$exists", "$gt", "$gte", "$lt", "$lte", "toString");
  const condition = fc.oneof(
    fc.jsonValue({ maxDepth: 1 }),
    fc.dictionary(operator, fc.jsonValue({ maxDepth: 1 }), { maxKeys: 1 }),
  );
  const path = fc
    .array(fc.constantFrom("a", "0", "__proto__", ""), { maxLength: 2 })
    .map((steps) => ["data", ...steps].join("."));
  const outcomes = new Set();
  for (const [name, value, data] of fc.sample(fc.tuple(path, condition, fc.jsonValue()), { seed: 1, numRuns: 1500 })) {
    try {
      outcomes.add(passes({ [name]: value }, data));
    } catch (error) {
      outcomes.add(error.field?.startsWith(`filter.${name}`) ? "refused" : error);
    }
  }
  expect(outcomes).toEqual(new Set([true, false, "refused"]));
});

test("the operators agree with each other", () => {
  const number = fc.integer({ min: -3, max: 3 });
  const check = fc.property(number, fc.oneof(number, fc.jsonValue({ maxDepth: 1 })), (bound, value) => {
    const holds = (condition: unknown) => passes({ "data.a": condition }, { a: value });
    expect([holds({ $in: [bound] }), !holds({ $ne: bound })]).toEqual([holds(bound), holds(bound)]);
    if (Array.isArray(value)) return void expect(holds(bound)).toBe(value.includes(bound));
    expect(holds({ $gte: bound, $lte: bound })).toBe(holds(bound));
    expect([{ $lt: bound }, bound, { $gt: bound }].filter(holds)).toHaveLength(typeof value === "number" ? 1 : 0);
  });
  fc.assert(check, { seed: 2, numRuns: 500 });
});
