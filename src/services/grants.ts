import { type Role, SCOPES_OF_ROLE, type Scope } from "../protocol/access.js";
import { invalidField, Problem } from "../protocol/problem.js";
import { type Caller, type Grant, newToken } from "../store/access/tokens.js";

// No key, link or session is ever stronger than what made it, and no link or session outlives it.

const LINK_LIFE_MS = 10 * 60_000;
const SESSION_LIFE_MS = 12 * 3_600_000;

export interface GrantRequest {
  name: string;
  role: Role;
  /** Null for an operator. */
  orgId: number | null;
}

export function requireRole(caller: Caller, role: Role): void {
  if (role === "operator" && caller.role !== "operator") {
    throw new Problem("forbidden", "Only an operator can give out the `role` operator.", "role");
  }
}

export function keyGrant(caller: Caller, request: GrantRequest, scopes: readonly Scope[]): Grant {
  const allowed = SCOPES_OF_ROLE[request.role];
  const missing = scopes.find((scope) => !caller.scopes.includes(scope));
  if (missing)
    throw new Problem("forbidden", `This key lacks the scope ${missing}, so it cannot give it out.`, "scopes");
  const foreign = scopes.find((scope) => !allowed.includes(scope));
  if (foreign)
    throw invalidField("scopes", `has ${foreign}, and the role ${request.role} may hold only ${allowed.join(", ")}.`);
  return { ...request, kind: "key", origin: null, scopes, expiresAt: null, token: newToken("key") };
}

export function linkGrant(caller: Caller, request: GrantRequest, now: number): Grant {
  // A link from a session would let that session renew itself for ever.
  if (caller.kind !== "key") throw new Problem("forbidden", "A console session cannot make links. Use an API key.");
  const scopes = SCOPES_OF_ROLE[request.role].filter((scope) => caller.scopes.includes(scope));
  if (scopes.length === 0)
    throw new Problem("forbidden", `This key has none of the scopes of the role ${request.role}.`, "role");
  return {
    ...request,
    kind: "link",
    origin: caller.origin,
    scopes,
    expiresAt: now + LINK_LIFE_MS,
    token: newToken("link"),
  };
}

export function sessionGrant(caller: Caller, now: number): Grant {
  if (caller.kind === "session")
    throw new Problem("unauthorized", "A session cannot be traded for another. Sign in with a key or a link.");
  const { origin, name, role, scopes, org } = caller;
  return {
    kind: "session",
    origin,
    name,
    role,
    scopes,
    orgId: org?.id ?? null,
    expiresAt: now + SESSION_LIFE_MS,
    token: newToken("session"),
  };
}
