import { createHash, createHmac, createPublicKey, verify } from "node:crypto";
import type { Cryptography } from "./cryptography.js";

export const nodeCryptography: Cryptography = {
  hmac: (key, head, body, encoding) => createHmac("sha256", key).update(head).update(body).digest(encoding),

  verifyEd25519(publicKey, head, body, { signatures, hashed }) {
    const x = Buffer.from(publicKey).toString("base64url");
    const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
    const message = hashed
      ? createHash("sha256").update(head).update(body).digest()
      : Buffer.concat([Buffer.from(head), body]);
    return signatures.some((signature) => verify(null, message, key, signature));
  },
};
