import type { Role } from "../../protocol/access.js";
import type { keyOperations } from "../../protocol/api/keys.js";
import type { Org } from "../../protocol/api/orgs.js";
import { invalidField } from "../../protocol/problem.js";
import { formatMillis } from "../../protocol/time.js";
import { keyGrant, linkGrant, requireRole, sessionGrant } from "../../services/grants.js";
import type { Services } from "../../services/services.js";
import type { Caller } from "../../store/access/tokens.js";
import type { Handlers } from "../call.js";
import { readInstant } from "../validation.js";

async function grantRequest(
  { keysAndOrgs, settings }: Services,
  caller: Caller,
  org: Org | undefined,
  role: Role,
  name: string,
) {
  requireRole(caller, role);
  return {
    brandName: settings.brandName,
    name,
    role,
    orgId: role === "operator" ? null : (org ?? (await keysAndOrgs.requireOrg(undefined))).id,
  };
}

function readExpiry(text: string | undefined, now: number): number | undefined {
  if (text === undefined) return undefined;
  const millis = Math.floor(readInstant("expires_at", text) / 1000);
  if (millis <= now) throw invalidField("expires_at", "must be in the future.");
  return millis;
}

export const accessHandlers: Handlers<keyof typeof keyOperations | "listAuditLog"> = {
  async createKey({ services, store, caller, org, body, context }) {
    const request = await grantRequest(services, caller, org, body.role, body.name);
    const expiresAt = readExpiry(body.expires_at, services.clock.now());
    return store.run("createKey", keyGrant(caller, request, body.scopes, expiresAt), context());
  },

  listKeys: ({ store, org, query }) => store.run("listKeys", { orgId: org?.id, ...query }),
  listAuditLog: ({ store, org, query }) => store.run("listAuditLog", { orgId: org?.id, ...query }),

  async revokeKey({ services, store, org, params, context }) {
    await store.run("revokeKey", { orgId: org?.id, ...params }, context());
    services.keysAndOrgs.forget();
  },

  async getCaller({ services: { settings, webhooks }, caller, org }) {
    return {
      name: caller.name,
      role: caller.role,
      scopes: [...caller.scopes],
      org: org ?? null,
      expires_at: caller.expiresAt === null ? null : formatMillis(caller.expiresAt),
      allow_keys: caller.allowKeys,
      webhook_defaults: webhooks.defaults,
      destinations: webhooks.destinations,
      mail_enabled: !!settings.smtpUrl,
    };
  },

  async createConsoleLink({ services, store, caller, org, body, context, baseUrl }) {
    const request = await grantRequest(
      services,
      caller,
      org,
      body.role ?? "admin",
      body.name ?? `Console link from ${caller.name}`,
    );
    const grant = linkGrant(caller, request, body.allow_keys ?? false, services.clock.now());
    const link = await store.run("createKey", grant, context());
    const theme = body.theme ? `&theme=${body.theme}` : "";
    return { url: `${baseUrl()}/#link=${link.key}${theme}`, expires_at: link.expires_at as string };
  },

  async createConsoleSession({ services: { keysAndOrgs, clock }, store, body, context }) {
    const caller = await keysAndOrgs.authenticate(body.token.trim());
    const linkId = caller.kind === "link" ? caller.id : undefined;
    const { idempotency } = context();
    const scoped = { idempotency: idempotency && { ...idempotency, scope: `${caller.id} ${idempotency.scope}` } };
    const session = await store.run("openSession", { linkId, grant: sessionGrant(caller, clock.now()) }, scoped);
    if (linkId) keysAndOrgs.forget();
    return { token: session.key, org: session.org, expires_at: session.expires_at as string };
  },

  async endConsoleSessions({ services, store, org, query, context }) {
    await store.run("endSessionsOf", { orgId: org.id, name: query.name }, context());
    services.keysAndOrgs.forget();
  },

  async endConsoleSession({ services, store, caller }) {
    await store.run("endSession", caller.id);
    services.keysAndOrgs.forget();
  },
};
