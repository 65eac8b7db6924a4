import { createHash, createHmac, sign } from "node:crypto";
import { decodeAnySecret, decodeSecret, ED25519_VERSION, HMAC_VERSION } from "./secret-format.js";
import { loadPrivateKey, type SigningKey } from "./secrets.js";
import { digestSeparator, type LegacySignature } from "./wire-settings.js";

/** Gives the value of a signature header. */
export type Signer = (id: string, timestamp: string, body: Buffer) => string;

function entrySigner(key: SigningKey, webhookId: string, decode: typeof decodeSecret): Signer | undefined {
  if (key.privateKey !== undefined) {
    const privateKey = loadPrivateKey(key.privateKey);
    return (id, timestamp, body) => {
      const hash = createHash("sha256").update(`${webhookId}.${id}.${timestamp}.`).update(body).digest();
      return `${ED25519_VERSION},${sign(null, hash, privateKey).toString("base64")}`;
    };
  }
  const bytes = decode(key.secret);
  if (!bytes) return undefined;
  return (id, timestamp, body) =>
    `${HMAC_VERSION},${createHmac("sha256", bytes).update(`${id}.${timestamp}.`).update(body).digest("base64")}`;
}

/** Signs `webhook-signature` with each key that can; undefined if none can. */
export function standardSigner(keys: SigningKey[], webhookId: string, decode = decodeSecret): Signer | undefined {
  const signers = keys.flatMap((key) => entrySigner(key, webhookId, decode) ?? []);
  if (signers.length < 2) return signers[0];
  return (id, timestamp, body) => signers.map((signer) => signer(id, timestamp, body)).join(" ");
}

function compileTemplate(template: string): (id: string, timestamp: string) => string {
  const parts = template.split(/(\{id\}|\{timestamp\})/).filter((part) => part !== "");
  return (id, timestamp) => {
    let text = "";
    for (const part of parts) text += part === "{id}" ? id : part === "{timestamp}" ? timestamp : part;
    return text;
  };
}

function compileAround(template: string, placeholder: string) {
  const [before = "", after = ""] = template.split(placeholder);
  return [compileTemplate(before), compileTemplate(after)] as const;
}

/** Signs with every key if the value has room, and otherwise with the first. */
export function legacySigner(keys: SigningKey[], scheme: LegacySignature): Signer {
  const [beforeBody, afterBody] = compileAround(scheme.signed, "{body}");
  const [beforeDigest, afterDigest] = compileAround(scheme.value, "{digest}");
  const { algorithm = "sha256" } = scheme;
  const separator = digestSeparator(scheme) ?? "";
  const secrets = (separator ? keys : keys.slice(0, 1)).flatMap(({ secret }) =>
    scheme.key === "decoded" ? (decodeAnySecret(secret) ?? []) : new TextEncoder().encode(secret),
  );
  return (id, timestamp, body) => {
    const head = beforeBody(id, timestamp);
    const tail = afterBody(id, timestamp);
    let digests = "";
    for (const secret of secrets) {
      const hmac = createHmac(algorithm, secret).update(head).update(body);
      if (tail) hmac.update(tail);
      digests += (digests ? separator : "") + hmac.digest(scheme.encoding);
    }
    return beforeDigest(id, timestamp) + digests + afterDigest(id, timestamp);
  };
}
