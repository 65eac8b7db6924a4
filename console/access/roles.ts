import type { Role, Scope } from "../../src/client/index.js";

export const ROLE_CHOICES: { value: Role; label: string }[] = [
  { value: "admin", label: "Admin: manages one org's webhooks" },
  { value: "viewer", label: "Viewer: reads one org's events" },
  { value: "operator", label: "Operator: reaches every org" },
];

export const SCOPE_DESCRIPTIONS: Record<Scope, string> = {
  "events:publish": "Publish events, and declare their types.",
  "webhooks:manage": "Create, change and delete webhooks.",
  "events:read": "Read events and delivery logs.",
  "orgs:manage": "Manage orgs, keys and console links.",
  "metrics:read": "Read the Prometheus metrics.",
};
