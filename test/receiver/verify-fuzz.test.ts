import fc from "fast-check";
import { expect, test } from "vitest";
import { sign, VerificationError, verify } from "#dist/receiver/verify/node";
import { SECRET } from "./support.js";

const BODY = '{"id":"evt_1"}';
const NOW = 1791194400;
const SECRETS = [SECRET, `whpk_${Buffer.alloc(32, 7).toString("base64")}`];
const OPTIONS = { now: new Date(NOW * 1000), webhookId: "wh_1" };
const RUNS = { seed: 20261020, numRuns: 3000 };
const NAMES = [
  ...["webhook-id", "webhook-timestamp", "webhook-signature", "svix-id", "svix-timestamp", "Svix-Signature"],
  ...["X-KB-Signature", "X-KB-Timestamp", "x-champrep-signature", "x-champrep-timestamp", "get"],
];

const token = fc.oneof(
  fc.constantFrom("v1,", "v2a,", "v1=", "t=", "sha256=", ",", " ", "=", "\t", `${NOW}`, "-", "\0"),
  fc.string({ unit: "binary", maxLength: 8 }),
  fc.uint8Array({ minLength: 32, maxLength: 32 }).map((bytes) => Buffer.from(bytes).toString("hex")),
  fc.uint8Array({ minLength: 64, maxLength: 64 }).map((bytes) => `v2a,${Buffer.from(bytes).toString("base64")}`),
);
const noise = fc.array(token, { maxLength: 8 }).map((tokens) => tokens.join(""));
const valid = (format: string) => sign(BODY, SECRET, { format, id: "evt_1", timestamp: NOW });

test("made-up headers always give a VerificationError", () => {
  const value = fc.oneof(noise, fc.constant(`${NOW}`), fc.array(noise, { maxLength: 2 }));
  const headers = fc.dictionary(fc.constantFrom(...NAMES), value, { maxKeys: 8 });
  fc.assert(
    fc.property(headers, (made) => void expect(() => verify(BODY, made, SECRETS, OPTIONS)).toThrow(VerificationError)),
    RUNS,
  );
});

test("no entries around a valid signature hide it", async () => {
  const standard = await valid("standard");
  const legacy = (await valid("legacy"))["X-KB-Signature"];
  const property = fc.asyncProperty(noise, noise, async (before, after) => {
    const signature = `${before} ${standard["webhook-signature"]} ${after}`;
    expect((await verify(BODY, { ...standard, "webhook-signature": signature }, SECRETS, OPTIONS)).id).toBe("evt_1");
    const hex = `${legacy.replace(",", `,${before},`)},${after}`;
    expect((await verify(BODY, { "x-kb-signature": hex }, SECRETS, OPTIONS)).timestamp).toBe(NOW);
  });
  await fc.assert(property, RUNS);
});

test.each(["standard", "legacy", "compact"])("changing any character of a %s header fails it", async (format) => {
  const headers = await valid(format);
  for (const [name, value] of Object.entries<string>(headers)) {
    for (let at = 0; at < value.length; at++) {
      const changed = value.slice(0, at) + (value[at] === "1" ? "2" : "1") + value.slice(at + 1);
      expect(() => verify(BODY, { ...headers, [name]: changed }, SECRETS, OPTIONS)).toThrow(VerificationError);
    }
  }
});

test.each([" ", ",", "v1,", ",vvvvvvvv", "A"])("a header of 100,000 times %j is refused", async (piece) => {
  const headers = { ...(await valid("standard")), "webhook-signature": `v2a,${piece.repeat(100_000)}!` };
  expect(() => verify(BODY, headers, SECRETS, OPTIONS)).toThrow(VerificationError);
});
