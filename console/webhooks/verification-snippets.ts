import type { Webhook } from "../../src/client/index.js";
import { GO, nodeCode, PYTHON } from "./receiver-code.js";

/** For each language, code that verifies, and the command that installs what it needs beyond the standard library. */
export type Snippets = Record<string, { install?: string; code: string }>;

const NODE_INSTALL = "npm install standardwebhooks";

export function verificationSnippets({ id, public_key }: Pick<Webhook, "id" | "public_key">): Snippets {
  if (public_key) {
    return { "Node.js": { install: NODE_INSTALL, code: nodeCode("WebhookAsymmetric", `"${id}", ["${public_key}"]`) } };
  }
  return {
    "Node.js": { install: NODE_INSTALL, code: nodeCode("Webhook", "process.env.WEBHOOK_SECRET") },
    Python: { code: PYTHON },
    Go: { code: GO },
  };
}
