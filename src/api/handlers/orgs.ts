import type { Org, orgOperations } from "../../protocol/api/orgs.js";
import type { Services } from "../../services/services.js";
import type { Handlers } from "../call.js";

const NO_MAIL = "admin_emails is set, but this server sends no mail: INTURN_SMTP_URL is not set.";

function afterChange({ keysAndOrgs, settings }: Services, org: Org) {
  keysAndOrgs.forget();
  return { ...org, warnings: org.admin_emails.length > 0 && !settings.smtpUrl ? [NO_MAIL] : [] };
}

export const orgHandlers: Handlers<keyof typeof orgOperations> = {
  putOrg: async ({ services, store, params, body, context }) =>
    afterChange(services, await store.run("putOrg", { ...params, ...body }, context())),
  setAdminEmails: async ({ services, store, org, body, context }) =>
    afterChange(services, await store.run("updateOrg", { orgId: org.id, ...body }, context())),
  listOrgs: ({ store, query }) => store.run("listOrgs", { ...query }),
  getOrg: ({ services, params }) => services.keysAndOrgs.requireOrg(params.uid),

  async deleteOrg({ services: { keysAndOrgs }, store, params, context }) {
    await store.run("deleteOrg", (await keysAndOrgs.requireOrg(params.uid)).id, context());
    keysAndOrgs.forget();
  },
};
