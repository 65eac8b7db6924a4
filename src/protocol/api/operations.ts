import { activityOperations } from "./activity.js";
import { deliveryOperations } from "./deliveries.js";
import { eventTypeOperations } from "./event-types.js";
import { eventOperations } from "./events.js";
import { importOperations } from "./imports.js";
import { keyOperations } from "./keys.js";
import { orgOperations } from "./orgs.js";
import { recoveryOperations } from "./recovery.js";
import { templateOperations } from "./templates.js";
import { webhookOperations } from "./webhooks.js";

export const operationsByTag = {
  Events: eventOperations,
  Catalog: eventTypeOperations,
  Webhooks: { ...webhookOperations, ...templateOperations },
  Orgs: { ...orgOperations, ...importOperations },
  Deliveries: { ...deliveryOperations, ...recoveryOperations },
  Keys: keyOperations,
  Activity: activityOperations,
};

export const operations = {
  ...eventOperations,
  ...eventTypeOperations,
  ...webhookOperations,
  ...templateOperations,
  ...deliveryOperations,
  ...recoveryOperations,
  ...orgOperations,
  ...importOperations,
  ...keyOperations,
  ...activityOperations,
};

export type Operations = typeof operations;
export type OperationName = keyof Operations;
