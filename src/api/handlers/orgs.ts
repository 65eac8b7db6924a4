import type { importOperations } from "../../protocol/api/imports.js";
import type { Org, orgOperations } from "../../protocol/api/orgs.js";
import { Problem } from "../../protocol/problem.js";
import { createMissing } from "../../services/imports.js";
import type { Services } from "../../services/services.js";
import type { Handlers } from "../call.js";

const NO_MAIL = "admin_emails is set, but this server sends no mail: INTURN_SMTP_URL is not set.";

const mailWarnings = ({ settings }: Services, addresses: string[] = []) =>
  addresses.length > 0 && !settings.smtpUrl ? [NO_MAIL] : [];

function afterChange(services: Services, org: Org) {
  services.keysAndOrgs.forget();
  return { ...org, warnings: mailWarnings(services, org.admin_emails) };
}

export const orgHandlers: Handlers<keyof typeof orgOperations | keyof typeof importOperations> = {
  putOrg: async ({ services, store, params, body, context }) =>
    afterChange(services, await store.run("putOrg", { ...params, ...body }, context())),
  setAdminEmails: async ({ services, store, org, body, context }) =>
    afterChange(services, await store.run("updateOrg", { orgId: org.id, ...body }, context())),
  listOrgs: ({ store, query }) => store.run("listOrgs", { ...query }),
  getOrg: ({ services, params }) => services.keysAndOrgs.requireOrg(params.uid),

  async createMissing({ services, caller, body, context }) {
    if (!caller.scopes.includes("webhooks:manage"))
      throw new Problem("forbidden", "This call needs a key with the scope webhooks:manage too.");
    return services.webhooks.once(context(), async () => {
      const { orgStatuses, webhooks } = await createMissing(services, body, context());
      if (orgStatuses.includes("created")) services.keysAndOrgs.forget();
      const orgs = orgStatuses.map((status, at) => ({
        status,
        warnings: mailWarnings(services, body.orgs?.[at]?.admin_emails),
      }));
      return { orgs, webhooks };
    });
  },

  async deleteOrg({ services: { keysAndOrgs }, store, params, context }) {
    await store.run("deleteOrg", (await keysAndOrgs.requireOrg(params.uid)).id, context());
    keysAndOrgs.forget();
  },
};
