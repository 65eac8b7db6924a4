import type { Cryptography } from "./cryptography.js";

function join(head: string, body: Uint8Array) {
  const headBytes = new TextEncoder().encode(head);
  const bytes = new Uint8Array(headBytes.length + body.length);
  bytes.set(headBytes);
  bytes.set(body, headBytes.length);
  return bytes;
}

export const webCryptography: Cryptography = {
  async hmac(secret, head, body, encoding) {
    const key = await crypto.subtle.importKey("raw", secret, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
    const digest = new Uint8Array(await crypto.subtle.sign("HMAC", key, join(head, body)));
    if (encoding === "base64") return btoa(String.fromCharCode(...digest));
    return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
  },

  async verifyEd25519(publicKey, head, body, { signatures, hashed }) {
    const key = await crypto.subtle.importKey("raw", publicKey, "Ed25519", false, ["verify"]);
    const message = hashed ? await crypto.subtle.digest("SHA-256", join(head, body)) : join(head, body);
    const checks = signatures.map((signature) => crypto.subtle.verify("Ed25519", key, signature, message));
    return (await Promise.all(checks)).includes(true);
  },
};
