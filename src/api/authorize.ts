import type { IncomingHttpHeaders } from "node:http";
import type { Access } from "../protocol/access.js";
import type { Operation } from "../protocol/api/operation.js";
import type { Org } from "../protocol/api/orgs.js";
import { Problem } from "../protocol/problem.js";
import type { KeyAndOrgCache } from "../services/key-and-org-cache.js";
import type { Caller } from "../store/access/tokens.js";

export function namedOrg(headers: IncomingHttpHeaders): string | undefined {
  return headers["inturn-org"] as string | undefined;
}

export function createAuthorizer(keysAndOrgs: KeyAndOrgCache) {
  return async (headers: IncomingHttpHeaders, access: Access): Promise<Caller> => {
    const token = /^bearer +(.+)$/i.exec(headers.authorization ?? "")?.[1];
    if (!token) throw new Problem("unauthorized", "There is no key. Send it as `Authorization: Bearer KEY`.");
    const caller = await keysAndOrgs.authenticate(token);
    if (caller.kind === "link") throw new Problem("unauthorized", "A console link is no key. Open it in a browser.");

    const needed = access[caller.role];
    if (!needed)
      throw new Problem(
        "forbidden",
        `The role ${caller.role} cannot make this call. It needs ${Object.keys(access).join(" or ")}.`,
      );
    if (!needed.some((scope) => caller.scopes.includes(scope))) {
      throw new Problem("forbidden", `This call needs a key with the scope ${needed.join(" or ")}.`);
    }
    if (caller.org && (namedOrg(headers) ?? caller.org.uid) !== caller.org.uid) {
      throw new Problem(
        "forbidden",
        "This key belongs to another org than the one in `Inturn-Org`. Leave the header out.",
      );
    }
    return caller;
  };
}

/** The org that a call acts on. Undefined for an operator's call that is about none, or about all. */
export function resolveOrg(
  find: (uid: string | undefined) => Promise<Org>,
  use: Operation["org"],
  caller: Caller | undefined,
  named: string | undefined,
  allOrgs: boolean,
): Org | Promise<Org> | undefined {
  if (caller?.org && allOrgs) throw new Problem("forbidden", "Only operators may pass `all_orgs`.", "all_orgs");
  if (caller?.org) return caller.org;
  if (use === "none" || allOrgs || (use === "optional" && named === undefined)) return undefined;
  return find(named);
}
