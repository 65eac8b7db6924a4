import { hash, randomBytes } from "node:crypto";
import type { Role, Scope } from "../../protocol/access.js";
import type { Org } from "../../protocol/api/orgs.js";
import type { Row } from "../core/tables.js";

/** Origins that are no stored key, but a server's INTURN_OPERATOR_KEY, start with this. */
export const SETTING_ORIGIN = "setting_";

/** Whoever holds a key, a console link or a console session. */
export interface Caller {
  id: string;
  kind: Row<"keys">["kind"];
  /** The key that it came from, or is. Null for the program that embeds Inturn. */
  origin: string | null;
  name: string;
  role: Role;
  scopes: readonly Scope[];
  org: Org | null;
  expiresAt: number | null;
  /** When the key that it came from, or is, expires. */
  keyExpiresAt: number | null;
  allowKeys: boolean;
  lastUsedAt?: number | null;
}

export interface Grant
  extends Pick<Caller, "kind" | "origin" | "name" | "role" | "scopes" | "expiresAt" | "allowKeys"> {
  orgId: number | null;
  token: string;
}

/** Tokens are long and random, so a fast hash is enough. */
export function hashToken(token: string): string {
  return hash("sha256", token, "base64url");
}

/** A token begins with whose it is, for people and for secret scanners. */
export function newToken(kind: Caller["kind"], brandName = "Inturn"): string {
  const owner =
    brandName
      .normalize("NFKD")
      .toLowerCase()
      .replace(/[^a-z\d]/g, "")
      .slice(0, 16) || "webhooks";
  return `${owner}_${kind}_${randomBytes(24).toString("hex")}`;
}
