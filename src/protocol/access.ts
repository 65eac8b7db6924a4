export const ROLES = ["operator", "admin", "viewer"] as const;
export const SCOPES = ["events:publish", "webhooks:manage", "events:read", "orgs:manage", "metrics:read"] as const;

export type Role = (typeof ROLES)[number];
export type Scope = (typeof SCOPES)[number];

export const SCOPES_OF_ROLE: Record<Role, readonly Scope[]> = {
  operator: SCOPES,
  admin: ["webhooks:manage", "events:read"],
  viewer: ["events:read"],
};

/** For each role that may make a call, the scopes of which its key needs one. */
export type Access = Partial<Record<Role, readonly Scope[]>>;

const READ = ["events:read", "webhooks:manage"] as const;

export const ACCESS = {
  anyKey: SCOPES_OF_ROLE,
  publish: { operator: ["events:publish"] },
  declareTypes: { operator: ["events:publish", "orgs:manage"] },
  read: { operator: READ, admin: READ, viewer: READ },
  manageWebhooks: { operator: ["webhooks:manage"], admin: ["webhooks:manage"] },
  manageOrgs: { operator: ["orgs:manage"] },
  manageAccess: { operator: ["orgs:manage"], admin: ["webhooks:manage"] },
  readMetrics: { operator: ["metrics:read"] },
} satisfies Record<string, Access>;
