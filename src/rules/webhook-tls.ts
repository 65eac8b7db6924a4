import { createPrivateKey, type KeyObject, X509Certificate } from "node:crypto";
import { createSecureContext } from "node:tls";
import type { TlsSettings } from "../protocol/api/destination-settings.js";
import { invalidField } from "../protocol/problem.js";
import { formatMillis } from "../protocol/time.js";

/** Each handshake signs with the key on the thread that serves every org, and the time grows with the cube of this. */
const MOST_KEY_BITS = 4096;
const PEM_BLOCK = /-----BEGIN ([A-Z ]{1,40})-----([^-]*)-----END \1-----/g;

/** Checked and in tidy PEM. */
export interface StoredTls {
  cert?: string;
  key?: string;
  ca?: string;
  expires_at: string | null;
}

/**
 * Takes only the blocks of one kind, so that a key pasted along with its certificate is never shown as part of it.
 * Forms and variables often lose line breaks or spell them `\n`, so they are put back.
 */
function pemBlocks(text: string, kind: RegExp): string[] {
  return [...text.matchAll(PEM_BLOCK)]
    .filter(([, label = ""]) => kind.test(label))
    .map(([, label, base64 = ""]) => {
      const lines = base64.replace(/\\[rn]|\s/g, "").replace(/.{1,64}/g, "$&\n");
      return `-----BEGIN ${label}-----\n${lines}-----END ${label}-----\n`;
    });
}

function readCertificates(field: string, text: string): [X509Certificate, ...X509Certificate[]] {
  try {
    const [first, ...rest] = pemBlocks(text, /^CERTIFICATE$/).map((block) => new X509Certificate(block));
    if (first) return [first, ...rest];
  } catch {}
  throw invalidField(field, "is not a certificate in PEM. Give all from -----BEGIN CERTIFICATE----- to its END line.");
}

function readKey(text: string): KeyObject {
  if (/ENCRYPTED/.test(text))
    throw invalidField("tls.key", "is locked with a passphrase. Unlock it first, with `openssl pkey -in FILE`.");
  try {
    return createPrivateKey(pemBlocks(text, /PRIVATE KEY$/)[0] ?? "");
  } catch {
    throw invalidField("tls.key", "is not a private key in PEM. Give all from its BEGIN line to its END line.");
  }
}

const toPem = (certificates: X509Certificate[]) => certificates.map(String).join("");

function readClientCertificate(certText: string, keyText: string): StoredTls {
  const chain = readCertificates("tls.cert", certText);
  const privateKey = readKey(keyText);
  if ((privateKey.asymmetricKeyDetails?.modulusLength ?? 0) > MOST_KEY_BITS)
    throw invalidField("tls.key", `has more than ${MOST_KEY_BITS} bits. Use a shorter one, or an elliptic-curve key.`);
  if (!chain[0].checkPrivateKey(privateKey))
    throw invalidField("tls.key", "is not the key of the first certificate in `tls.cert`. Give the two as a pair.");
  const pair = { cert: toPem(chain), key: String(privateKey.export({ type: "pkcs8", format: "pem" })) };
  try {
    createSecureContext(pair);
  } catch (error) {
    throw invalidField(
      "tls.cert",
      `cannot be used for TLS (${(error as { code?: string }).code}). Issue a stronger one.`,
    );
  }
  return { ...pair, expires_at: formatMillis(Date.parse(chain[0].validTo)) };
}

/** Gives nothing if all is empty. Throws a Problem if a connection could not be made with these. */
export function readTls({ cert, key, ca }: TlsSettings): StoredTls | undefined {
  if (cert && !key) throw invalidField("tls.key", "is required with `tls.cert`.");
  if (key && !cert) throw invalidField("tls.cert", "is required with `tls.key`.");
  if (!cert && !ca) return undefined;
  return {
    ...(cert && key ? readClientCertificate(cert, key) : { expires_at: null }),
    ...(ca && { ca: toPem(readCertificates("tls.ca", ca)) }),
  };
}
