import { createHmac } from "node:crypto";
import { rmSync } from "node:fs";
import { SCOPES } from "../protocol/access.js";
import { operatorNamed } from "../services/key-and-org-cache.js";
import type { Log } from "../services/log.js";
import type { Services } from "../services/services.js";
import { hashToken, newToken, SETTING_ORIGIN } from "../store/access/tokens.js";
import { ensureKeyFile, pathsIn, prepareFolder } from "./data-folder.js";
import type { Settings } from "./settings.js";

/** Takes the operator's key from the settings or, at the first start without one, generates it. */
export async function provideOperatorKey(
  { store, keysAndOrgs }: Services,
  settings: Settings,
  encryptionKey: string,
  log: Log,
): Promise<void> {
  const { operatorKey, dataDir } = settings;
  if (operatorKey) {
    // Sessions remember this origin, and so end when the setting changes. It gives no way to guess at the key.
    const origin = SETTING_ORIGIN + createHmac("sha256", encryptionKey).update(operatorKey).digest("hex").slice(0, 24);
    // Its idempotency keys are kept under its id, which must outlast a rotation of the encryption key.
    const name = "INTURN_OPERATOR_KEY";
    return keysAndOrgs.addOperator(operatorKey, { ...operatorNamed(name, origin), id: name });
  }
  if (await store.run("isFirstKeyMade")) return;

  // The file comes first: a key that is stored and then not written would be lost.
  prepareFolder(dataDir);
  const path = pathsIn(dataDir).operatorKey;
  const token = ensureKeyFile(path, newToken("key"));
  if (token.length < 24) throw new Error(`${path} holds no usable key. Remove it, or set INTURN_OPERATOR_KEY.`);
  await store.run("createFirstKey", {
    token,
    kind: "key",
    origin: null,
    name: "operator.key",
    role: "operator",
    scopes: SCOPES,
    orgId: null,
    expiresAt: null,
    allowKeys: true,
  });
  if (await store.run("findCaller", hashToken(token))) log.info({ path }, `The operator's API key is in ${path}`);
  else rmSync(path);
}
