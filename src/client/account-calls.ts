import { listing } from "./listing.js";
import type { Body, Call, CallOptions, Query } from "./transport.js";

export function accountCalls(call: Call) {
  return {
    orgs: {
      /** Creates the org, or updates it. */
      put: (uid: string, body: Body<"putOrg">, options?: CallOptions) =>
        call("putOrg", { params: { uid }, body }, options),
      list: (query: Query<"listOrgs"> = {}, options?: CallOptions) =>
        listing(query, (page) => call("listOrgs", { query: page }, options)),
      get: (uid: string, options?: CallOptions) => call("getOrg", { params: { uid } }, options),
      delete: (uid: string, options?: CallOptions) => call("deleteOrg", { params: { uid } }, options),
      /** For the client's own org. */
      setAdminEmails: (addresses: string[], options?: CallOptions) =>
        call("setAdminEmails", { body: { admin_emails: addresses } }, options),
    },
    imports: {
      /** Creates the orgs and webhooks that do not exist yet, and gives an outcome for each. */
      createMissing: (body: Body<"createMissing">, options?: CallOptions) => call("createMissing", { body }, options),
    },
    keys: {
      /** The answer is the only place that shows the key. */
      create: (body: Body<"createKey">, options?: CallOptions) => call("createKey", { body }, options),
      list: (query: Query<"listKeys"> = {}, options?: CallOptions) =>
        listing(query, (page) => call("listKeys", { query: page }, options)),
      revoke: (id: string, options?: CallOptions) => call("revokeKey", { params: { id } }, options),
    },
    console: {
      createLink: (body: Body<"createConsoleLink"> = {}, options?: CallOptions) =>
        call("createConsoleLink", { body }, options),
      /** Trades a link's token, or a key, for a session. */
      createSession: (token: string, options?: CallOptions) =>
        call("createConsoleSession", { body: { token } }, options),
      endSession: (options?: CallOptions) => call("endConsoleSession", {}, options),
      /** Ends the sessions and unused links that have this name, in the client's org. */
      endSessionsOf: (name: string, options?: CallOptions) => call("endConsoleSessions", { query: { name } }, options),
    },
    stats: {
      get: (query: Query<"getStats"> = {}, options?: CallOptions) => call("getStats", { query }, options),
    },
    usage: {
      list: (query: Query<"listUsage"> = {}, options?: CallOptions) =>
        listing(query, (page) => call("listUsage", { query: page }, options)),
    },
    auditLog: {
      list: (query: Query<"listAuditLog"> = {}, options?: CallOptions) =>
        listing(query, (page) => call("listAuditLog", { query: page }, options)),
    },
    /** What this key or session may do. */
    me: (options?: CallOptions) => call("getCaller", {}, options),
  };
}
