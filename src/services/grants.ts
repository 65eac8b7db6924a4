import { type Role, SCOPES_OF_ROLE, type Scope } from "../protocol/access.js";
import { invalidField, Problem } from "../protocol/problem.js";
import { formatMillis } from "../protocol/time.js";
import { type Caller, type Grant, newToken } from "../store/access/tokens.js";

// No key, link or session is ever stronger than what made it, or outlives the expiry of the key that it came from.

const LINK_LIFE_MS = 10 * 60_000;
const SESSION_LIFE_MS = 12 * 3_600_000;

export interface GrantRequest {
  name: string;
  role: Role;
  /** Null for an operator. */
  orgId: number | null;
  brandName?: string | undefined;
}

export function requireRole(caller: Caller, role: Role): void {
  if (role === "operator" && caller.role !== "operator") {
    throw new Problem("forbidden", "Only an operator can give out the `role` operator.", "role");
  }
}

function requireAllowKeys(caller: Caller): void {
  if (!caller.allowKeys)
    throw new Problem("forbidden", "This session cannot give out keys: its link was not asked for with `allow_keys`.");
}

function endOfLife({ keyExpiresAt }: Caller, wanted: number): number {
  return Math.min(wanted, keyExpiresAt ?? wanted);
}

export function keyGrant(
  caller: Caller,
  request: GrantRequest,
  scopes: readonly Scope[],
  expiresAt = caller.keyExpiresAt,
): Grant {
  requireAllowKeys(caller);
  if (expiresAt !== null && endOfLife(caller, expiresAt) < expiresAt) {
    const limit = formatMillis(endOfLife(caller, expiresAt));
    throw new Problem(
      "forbidden",
      `\`expires_at\` must be ${limit} or earlier, when your own key expires.`,
      "expires_at",
    );
  }
  const allowed = SCOPES_OF_ROLE[request.role];
  const missing = scopes.find((scope) => !caller.scopes.includes(scope));
  if (missing)
    throw new Problem("forbidden", `This key lacks the scope ${missing}, so it cannot give it out.`, "scopes");
  const foreign = scopes.find((scope) => !allowed.includes(scope));
  if (foreign)
    throw invalidField("scopes", `has ${foreign}, and the role ${request.role} may hold only ${allowed.join(", ")}.`);
  return {
    ...request,
    kind: "key",
    origin: null,
    scopes,
    expiresAt,
    allowKeys: true,
    token: newToken("key", request.brandName),
  };
}

export function linkGrant(caller: Caller, request: GrantRequest, allowKeys: boolean, now: number): Grant {
  // A session must not renew itself for ever. An operator's may make an org's link, whose session makes none.
  if (caller.kind !== "key" && (caller.role !== "operator" || request.role === "operator"))
    throw new Problem(
      "forbidden",
      "A console session makes no links, except an operator's for an org. Use an API key.",
    );
  if (allowKeys) requireAllowKeys(caller);
  const scopes = SCOPES_OF_ROLE[request.role].filter((scope) => caller.scopes.includes(scope));
  if (scopes.length === 0)
    throw new Problem("forbidden", `This key has none of the scopes of the role ${request.role}.`, "role");
  return {
    ...request,
    kind: "link",
    origin: caller.origin,
    scopes,
    allowKeys,
    expiresAt: endOfLife(caller, now + LINK_LIFE_MS),
    token: newToken("link", request.brandName),
  };
}

export function sessionGrant(caller: Caller, now: number): Grant {
  if (caller.kind === "session")
    throw new Problem("unauthorized", "A session cannot be traded for another. Sign in with a key or a link.");
  const { origin, name, role, scopes, org, allowKeys } = caller;
  return {
    kind: "session",
    origin,
    name,
    role,
    scopes,
    orgId: org?.id ?? null,
    allowKeys,
    expiresAt: endOfLife(caller, now + SESSION_LIFE_MS),
    token: newToken("session"),
  };
}
