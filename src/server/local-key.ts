import { systemClock } from "../delivery/clock.js";
import { type Role, SCOPES_OF_ROLE, type Scope } from "../protocol/access.js";
import type { Key } from "../protocol/api/keys.js";
import { keyGrant } from "../services/grants.js";
import { KeyAndOrgCache, operatorNamed } from "../services/key-and-org-cache.js";
import { findEncryptionKey, requireDatabaseFile } from "./data-folder.js";
import { openStore } from "./open-store.js";
import { settingsFromEnvironment } from "./setting-names.js";
import { readSettings } from "./settings.js";

export interface LocalKeyRequest {
  env: NodeJS.ProcessEnv;
  dataDir?: string | undefined;
  name: string;
  role?: Role | undefined;
  scopes?: readonly Scope[] | undefined;
  org?: string | undefined;
  expires_at?: string | undefined;
}

/** Creates a key with no key: whoever can open the database may. A server may be running on it meanwhile. */
export async function createKeyInDatabase({
  env,
  dataDir,
  name,
  role = "operator",
  scopes = SCOPES_OF_ROLE[role],
  org,
  expires_at,
}: LocalKeyRequest): Promise<Key & { key: string }> {
  const settings = readSettings({ ...settingsFromEnvironment(env), ...(dataDir && { dataDir }) });
  if (!settings.databaseUrl) requireDatabaseFile(settings.dataDir);
  const store = await openStore(settings, findEncryptionKey(settings));
  try {
    const maker = operatorNamed("inturn keys create", null);
    const orgId = role === "operator" ? null : (await new KeyAndOrgCache(store, systemClock).requireOrg(org)).id;
    const grant = keyGrant(
      maker,
      { name, role, orgId, brandName: settings.brandName },
      scopes,
      expires_at === undefined ? null : Date.parse(expires_at),
    );
    return await store.run("createKey", grant, { actor: { keyId: null, name: maker.name } });
  } finally {
    await store.close();
  }
}
