import { type Static, Type } from "@sinclair/typebox";
import { ACCESS } from "../access.js";
import { Exact, Matching, Name, Page, pageQuery, Time, Uid, Warnings } from "./common.js";
import type { Operation } from "./operation.js";

const ADDRESS_PART = '[^\\s@<>,;:"()\\[\\]\\\\]+';
const AdminEmails = Type.Array(
  Matching(`^${ADDRESS_PART}@${ADDRESS_PART}$`, "one plain address, like ops@example.com"),
  { maxItems: 20 },
);

const orgFields = {
  id: Type.Integer({ description: "The same as `org_id`. Calls name an org by its `uid`." }),
  org_id: Type.Integer({ description: "What the org's events and deliveries carry." }),
  uid: Type.String(),
  name: Type.String(),
  admin_emails: Type.Array(Type.String()),
  allow_private: Type.Boolean(),
  created_at: Time,
};

export const Org = Exact(orgFields, { title: "Org" });
export type Org = Static<typeof Org>;

const OrgWithWarnings = Exact({ ...orgFields, warnings: Warnings });
const OrgParams = Exact({ uid: Uid });

export const orgOperations = {
  putOrg: {
    method: "PUT",
    path: "/v1/orgs/{uid}",
    summary: "Create or update an org",
    description: "A field that is left out keeps its value.",
    access: ACCESS.manageOrgs,
    org: "none",
    params: OrgParams,
    body: Exact(
      {
        name: Type.Optional(Name({ description: "Required for a new org." })),
        admin_emails: Type.Optional(AdminEmails),
        allow_private: Type.Optional(Type.Boolean()),
      },
      { examples: [{ name: "Acme" }] },
    ),
    status: 200,
    response: OrgWithWarnings,
  },
  listOrgs: {
    method: "GET",
    path: "/v1/orgs",
    summary: "List orgs",
    access: ACCESS.manageOrgs,
    org: "none",
    query: Exact({
      search: Type.Optional(Name({ description: "Part of a uid or name, in any case, with or without accents." })),
      ...pageQuery,
    }),
    status: 200,
    response: Page(Org),
  },
  getOrg: {
    method: "GET",
    path: "/v1/orgs/{uid}",
    summary: "Read an org",
    access: ACCESS.manageOrgs,
    org: "none",
    params: OrgParams,
    status: 200,
    response: Org,
  },
  deleteOrg: {
    method: "DELETE",
    path: "/v1/orgs/{uid}",
    summary: "Delete an org",
    description: "Its keys and deliveries end at once, and its data is removed in the background.",
    access: ACCESS.manageOrgs,
    org: "none",
    params: OrgParams,
    status: 204,
  },
  setAdminEmails: {
    method: "PUT",
    path: "/v1/admin-emails",
    summary: "Set who is mailed about failing webhooks",
    access: ACCESS.manageAccess,
    org: "one",
    body: Exact({ admin_emails: AdminEmails }),
    status: 200,
    response: OrgWithWarnings,
  },
} as const satisfies Record<string, Operation>;
