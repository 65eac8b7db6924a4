import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeBase64, decodeSecret } from "#dist/protocol/secret-format";

test("a secret of 24 to 64 bytes decodes in either alphabet, padded or not", () => {
  const property = fc.property(fc.uint8Array({ minLength: 20, maxLength: 68, size: "max" }), (bytes) => {
    for (const encoding of ["base64", "base64url"] as const) {
      const decoded = decodeSecret(`whsec_${Buffer.from(bytes).toString(encoding)}`);
      expect(decoded).toEqual(bytes.length >= 24 && bytes.length <= 64 ? bytes : undefined);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test.each(["ab!", "a", "ab=", "abcd=", "ab cd", "ab==cd"])("%j is not base64", (text) => {
  expect(decodeBase64(text)).toBeUndefined();
});
