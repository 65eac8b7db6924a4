import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { NOTICE_DESCRIPTIONS } from "#dist/protocol/notices";
import { indentJson, minify } from "#dist/protocol/raw-json";
import { roundedNumberError } from "../../console/ui/json-text.js";
import { typeTree } from "../../console/webhooks/form/type-tree.js";
import { toCreation, toPatch, toValues } from "../../console/webhooks/form/values.js";
import { formatSpan } from "../../src/protocol/time.js";

describe("indenting JSON", () => {
  test("lays a value out as JSON.stringify does", () => {
    const laidOutAlike = fc.property(fc.jsonValue({ maxDepth: 5 }), fc.nat(4), (value, spaces) => {
      expect(indentJson(JSON.stringify(value, null, spaces))).toBe(JSON.stringify(value, null, 2));
    });
    fc.assert(laidOutAlike, { seed: 1, numRuns: 300 });
  });

  test("keeps numbers, escapes and the order of keys", () => {
    const text = '{"z":9007199254740993,"b":1.10,"c":1e400,"2":"\\u0000 {\\", "}';
    expect(minify(indentJson(text))).toBe(text);
  });

  test("copes with one string of a mebibyte", () => {
    const text = JSON.stringify('"'.repeat(512 * 1024));
    expect(indentJson(text)).toBe(text);
  });
});

test("the tree groups types by prefix, and keeps notices out of *", () => {
  const names = ["card", "card.limit.raised", "card.verified", "webhook.paused"];
  const outline = ({ pattern, children }) => (children.length > 0 ? { [pattern]: children.map(outline) } : pattern);
  expect(typeTree(names.map((name) => ({ name }))).map(outline)).toEqual([
    { "*": ["card", { "card.*": [{ "card.limit.*": ["card.limit.raised"] }, "card.verified"] }] },
    { "webhook.*": Object.keys(NOTICE_DESCRIPTIONS) },
  ]);
});

describe("the webhook form", () => {
  const stored = toValues({ url: "https://user:redacted@example.com/", events: ["*"], rate_limit: 5 });

  test("sends only what was changed", () => {
    expect(toPatch(stored, stored)).toEqual({});
    expect(toPatch({ ...stored, rate_limit: "", description: " New " }, stored)).toEqual({
      rate_limit: null,
      description: "New",
    });
  });

  test("refuses a filter whose number would be rounded", () => {
    expect(roundedNumberError('{"data.id": {"$in": [9007199254740993]}}')).toMatch(/rounded/);
    expect(roundedNumberError('{"data.id": "9007199254740993", "data.total": 1.10}')).toBeNull();
  });

  test("turns batches on, keeps their bounds, and turns them off", () => {
    const off = toValues();
    const on = toValues({ batch: { max_events: 50, max_bytes: 4096 } });
    expect(toPatch(on, off)).toEqual({ batch: { max_events: 50, max_bytes: 4096 } });
    expect(toPatch(on, on)).toEqual({});
    expect(toPatch({ ...on, batch: { ...on.batch, max_events: " " } }, on)).toEqual({ batch: null });
  });

  test("leaves the ordering to the server unless one is chosen", () => {
    expect(JSON.stringify(toCreation(toValues()))).not.toMatch(/ordering|max_in_flight|secret/);
  });
});

test.each([
  [0.4, "0 s"],
  [59, "59 s"],
  [61, "1 min 1 s"],
  [3600, "1 h"],
  [86_399, "23 h 59 min"],
  [7 * 86_400 + 59, "7 d"],
])("%d seconds read as %s", (seconds, text) => {
  expect(formatSpan(seconds, 2)).toBe(text);
});
