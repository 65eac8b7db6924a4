import type { DestinationSettings, OAuth2Settings, TlsSettings } from "../protocol/api/destination-settings.js";
import { invalidField } from "../protocol/problem.js";
import { originOf, REDACTED } from "./redaction.js";
import { readTls, type StoredTls } from "./webhook-tls.js";

export type StoredOAuth2 = OAuth2Settings & { client_secret: string };

/** What a webhook signs in with. It is stored encrypted. */
export interface Credentials {
  auth?: StoredOAuth2;
  tls?: StoredTls;
  /** For SQS. */
  secretAccessKey?: string;
}

export interface CredentialChanges {
  auth?: OAuth2Settings | null;
  tls?: TlsSettings | null;
  destination?: DestinationSettings;
}

/**
 * A stored secret stays only while it goes where it went. Otherwise anyone who may edit the webhook could have the
 * secret, or what it unlocks, sent to a server of their own.
 */
function secretFor(field: string, given: string | null | undefined, stored: string | undefined, hasMoved: boolean) {
  const typed = given?.trim();
  if (typed && typed !== REDACTED) return typed;
  if (stored === undefined) throw invalidField(field, "is required, since none is stored. Give the real value.");
  if (hasMoved) throw invalidField(field, "must be given again, since the origin that it goes to has changed.");
  return stored;
}

function changeAuth(stored: StoredOAuth2 | undefined, given: OAuth2Settings, hasMoved: boolean): StoredOAuth2 {
  const { type, token_url, client_id, scope, audience } = given;
  const hasTokenUrlMoved = stored !== undefined && originOf(stored.token_url) !== originOf(token_url);
  return {
    type,
    token_url,
    client_id: client_id.trim(),
    client_secret: secretFor(
      "auth.client_secret",
      given.client_secret,
      stored?.client_secret,
      hasMoved || hasTokenUrlMoved,
    ),
    ...(scope?.trim() && { scope: scope.trim() }),
    ...(audience?.trim() && { audience: audience.trim() }),
  };
}

function changeTls(stored: StoredTls | undefined, given: TlsSettings, hasMoved: boolean): StoredTls | undefined {
  const key = given.cert ? secretFor("tls.key", given.key, stored?.key, hasMoved) : given.key;
  const isSame = stored && given.cert === stored.cert && key === stored.key && given.ca === stored.ca;
  return isSame ? stored : readTls({ ...given, key });
}

/** The settings as the API shows them. */
export function showCredentials({ auth, tls }: Credentials = {}): {
  auth: OAuth2Settings | null;
  tls: TlsSettings | null;
} {
  return {
    auth: auth ? { ...auth, client_secret: REDACTED } : null,
    tls: tls ? { ...tls, ...(tls.key && { key: REDACTED }) } : null,
  };
}

/** Stands in for the credentials of a webhook that was read, for checking changes to it without its secrets. */
export function credentialsBehind({ auth, tls, destination }: Required<CredentialChanges>): Credentials {
  return {
    ...(auth && { auth: auth as StoredOAuth2 }),
    ...(tls && { tls: tls as StoredTls }),
    ...(destination.type === "sqs" && { secretAccessKey: REDACTED }),
  };
}

/**
 * What is not changed counts as sent back the way that it was read. `destination` is the one that will apply, and
 * `hasMoved` says that the origin of the webhook's URL changes.
 */
export function changeCredentials(
  stored: Credentials = {},
  changes: CredentialChanges & { destination: DestinationSettings },
  hasMoved: boolean,
): Credentials {
  const shown = showCredentials(stored);
  const { auth = shown.auth, tls: givenTls = shown.tls, destination } = changes;
  const tls = givenTls && changeTls(stored.tls, givenTls, hasMoved);
  const field = "destination.secret_access_key";
  return {
    ...(auth && { auth: changeAuth(stored.auth, auth, hasMoved) }),
    ...(tls && { tls }),
    ...(destination.type === "sqs" && {
      secretAccessKey: secretFor(field, destination.secret_access_key, stored.secretAccessKey, hasMoved),
    }),
  };
}
