import type { Webhook } from "../../src/client/index.js";
import { headerLayout, type LegacySignature } from "../../src/protocol/wire-settings.js";
import { nodeHmacCode, pythonHmacCode } from "./hmac-snippets.js";
import { GO, nodeCode, PYTHON } from "./receiver-code.js";

export interface Instructions {
  advice: string;
  /** For each language, code that verifies, and the command that installs the library which it uses. */
  snippets: Record<string, { install?: string; code: string }>;
}

const STANDARD_SCHEME: LegacySignature = {
  header: "webhook-signature",
  signed: "{id}.{timestamp}.{body}",
  value: "v1,{digest}",
  encoding: "base64",
  key: "decoded",
};

const NODE_INSTALL = "npm install standardwebhooks";

/** What can be verified depends on the webhook's kind of key, and on the headers that its secret is able to sign. */
export function verificationInstructions(webhook: Webhook): Instructions {
  const { id, public_key, signature_headers } = webhook;
  if (public_key) {
    return {
      advice: `Verify with the public key, and not with the secret. In other languages, take each \`v2a,\` entry of \`webhook-signature\` as the base64 Ed25519 signature of the SHA-256 of \`${id}.<webhook-id>.<webhook-timestamp>.<body>\`.`,
      snippets: {
        "Node.js": { install: NODE_INSTALL, code: nodeCode("WebhookAsymmetric", `"${id}", ["${public_key}"]`) },
      },
    };
  }
  const { legacySignature: scheme } = headerLayout(webhook);
  if (scheme && !signature_headers.includes(STANDARD_SCHEME.header)) {
    return {
      advice: `This webhook's secret is not a \`whsec_\` one, so it signs only \`${scheme.header}\`. Standard Webhooks libraries work once you rotate it.`,
      snippets: {
        "Node.js": { code: nodeHmacCode(scheme) },
        ...(scheme.key !== "decoded" && { Python: { code: pythonHmacCode(scheme) } }),
      },
    };
  }
  return {
    advice:
      "Deliveries follow Standard Webhooks, which has libraries for most languages. If one refuses a secret that came from another sender, do without it.",
    snippets: {
      "Node.js": { install: NODE_INSTALL, code: nodeCode("Webhook", "process.env.WEBHOOK_SECRET") },
      Python: { code: PYTHON },
      Go: { code: GO },
      "Node.js, no library": { code: nodeHmacCode(STANDARD_SCHEME) },
    },
  };
}
