// The console shows these too, so they use web APIs only.

import { decodeSecret, MIN_SECRET_CHARACTERS, SECRET_PREFIX } from "./secret-format.js";
import { digestSeparator, headerLayout, SVIX_HEADERS, type WireSettings } from "./wire-settings.js";

/** Go's and Java's official verifiers refuse anything else, and Python's reads another key from it. */
const PADDED_BASE64 = /^(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/;

/** Says which header cannot keep the overlap of a rotation. */
export function rotationWarnings(settings: WireSettings): string[] {
  const { legacySignature: legacy } = headerLayout(settings);
  if (!legacy || digestSeparator(legacy) !== undefined) return [];
  return [
    `${legacy.header} has room for one signature, and changes to the new secret at once. A receiver that checks it refuses deliveries until it has that secret; they are retried meanwhile.`,
  ];
}

/** Says what an imported secret signs if official verifiers cannot use it, without quoting it. */
export function secretWarnings(settings: WireSettings, key: { secret: string; privateKey?: string }): string[] {
  const { secret } = key;
  const warnings: string[] = [];
  if (secret.length < MIN_SECRET_CHARACTERS) {
    warnings.push(
      `secret has fewer than ${MIN_SECRET_CHARACTERS} characters, so it could be guessed from one delivery. Rotate it as soon as the receiver can change.`,
    );
  }
  const { legacySignature: legacy } = headerLayout(settings);
  const isSvix = settings.format === "svix";
  // With Ed25519 the secret is no concern of a Standard Webhooks verifier.
  if (key.privateKey !== undefined && !isSvix) return warnings;

  if (!isSvix && !decodeSecret(secret)) {
    warnings.push(
      `secret is not ${SECRET_PREFIX} and 24 to 64 bytes in base64, so it signs only ${legacy ? legacy.header : "the legacy header"}, and webhook-signature is left out. Tell the receiver to go on checking that header; to use a Standard Webhooks library, rotate the secret.`,
    );
  } else if (!PADDED_BASE64.test(secret.replace(SECRET_PREFIX, ""))) {
    const standard = isSvix ? SVIX_HEADERS.signature : "webhook-signature";
    warnings.push(
      `secret is URL-safe or unpadded base64, which some official verifiers cannot read. It signs ${standard}${legacy ? ` and ${legacy.header}` : ""}. Tell a receiver that checks ${standard} to write + for - and / for _ after ${SECRET_PREFIX}, and to pad with =.`,
    );
  }
  return warnings;
}
