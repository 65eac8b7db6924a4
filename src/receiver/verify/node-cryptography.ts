import { createHash, createHmac, createPublicKey, verify } from "node:crypto";
import type { Cryptography } from "./cryptography.js";

export const nodeCryptography: Cryptography = {
  hmac: (key, head, body, encoding) => createHmac("sha256", key).update(head).update(body).digest(encoding),

  verifyEd25519(publicKey, head, body, signatures) {
    const x = Buffer.from(publicKey).toString("base64url");
    const key = createPublicKey({ format: "jwk", key: { kty: "OKP", crv: "Ed25519", x } });
    const hash = createHash("sha256").update(head).update(body).digest();
    return signatures.some((signature) => verify(null, hash, key, signature));
  },
};
