import type { Role } from "../../protocol/access.js";
import type { keyOperations } from "../../protocol/api/keys.js";
import type { Org } from "../../protocol/api/orgs.js";
import { formatMillis } from "../../protocol/time.js";
import { keyGrant, linkGrant, requireRole, sessionGrant } from "../../services/grants.js";
import type { Services } from "../../services/services.js";
import type { Caller } from "../../store/access/tokens.js";
import type { Handlers } from "../call.js";

async function grantRequest({ keysAndOrgs }: Services, caller: Caller, org: Org | undefined, role: Role, name: string) {
  requireRole(caller, role);
  return { name, role, orgId: role === "operator" ? null : (org ?? (await keysAndOrgs.requireOrg(undefined))).id };
}

export const accessHandlers: Handlers<keyof typeof keyOperations | "listAuditLog"> = {
  async createKey({ services, store, caller, org, body, context }) {
    const grant = keyGrant(caller, await grantRequest(services, caller, org, body.role, body.name), body.scopes);
    const { expiresAt: _, ...key } = await store.run("createKey", grant, context());
    return key;
  },

  listKeys: ({ store, org, query }) => store.run("listKeys", { orgId: org?.id, ...query }),
  listAuditLog: ({ store, org, query }) => store.run("listAuditLog", { orgId: org?.id, ...query }),

  async revokeKey({ services, store, org, params, context }) {
    await store.run("revokeKey", { orgId: org?.id, ...params }, context());
    services.keysAndOrgs.forget();
  },

  async getCaller({ services, caller: { name, role, scopes, expiresAt }, org }) {
    const expires_at = expiresAt === null ? null : formatMillis(expiresAt);
    return { name, role, scopes: [...scopes], org: org ?? null, expires_at, mail_enabled: !!services.settings.smtpUrl };
  },

  async createConsoleLink({ services, store, caller, org, body, context, baseUrl }) {
    const request = await grantRequest(
      services,
      caller,
      org,
      body.role ?? "admin",
      body.name ?? `Console link from ${caller.name}`,
    );
    const link = await store.run("createKey", linkGrant(caller, request, services.clock.now()), context());
    return { url: `${baseUrl()}/#link=${link.key}`, expires_at: formatMillis(link.expiresAt ?? 0) };
  },

  async createConsoleSession({ services: { keysAndOrgs, clock }, store, body, context }) {
    const caller = await keysAndOrgs.authenticate(body.token.trim());
    const linkId = caller.kind === "link" ? caller.id : undefined;
    const { idempotency } = context();
    const scoped = { idempotency: idempotency && { ...idempotency, scope: `${caller.id} ${idempotency.scope}` } };
    const session = await store.run("openSession", { linkId, grant: sessionGrant(caller, clock.now()) }, scoped);
    if (linkId) keysAndOrgs.forget();
    return { token: session.key, expires_at: formatMillis(session.expiresAt ?? 0) };
  },

  async endConsoleSession({ services, store, caller }) {
    await store.run("endSession", caller.id);
    services.keysAndOrgs.forget();
  },
};
