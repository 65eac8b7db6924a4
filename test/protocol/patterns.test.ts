import { expect, test } from "vitest";
import { matchesPattern } from "#dist/protocol/patterns";

test.each([
  ["card.verified", "card.verified", true],
  ["card.verified", "Card.verified", false],
  ["card.*", "card.pin.changed", true],
  ["card.*", "card", false],
  ["card.*", "cards.verified", false],
  ["*", "card", true],
  ["*", "webhook.paused", false],
  ["*", "webhook", true],
  ["webhook.*", "webhook.paused", true],
])("%s against %s is %s", (pattern, type, expected) => {
  expect(matchesPattern(pattern, type)).toBe(expected);
});
