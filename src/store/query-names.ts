// Apart from the operations, so that the main thread need not load those and their libraries.
import type { QueryName, StoreOperationName } from "./operations.js";

const QUERIES: Record<QueryName, true> = {
  readFeed: true,
  getEvent: true,
  listEventDeliveries: true,
  listEventTypes: true,
  listRejectedEvents: true,
  listWebhooks: true,
  getWebhook: true,
  listDeliveries: true,
  searchDeliveries: true,
  readSlowAttempts: true,
  getDelivery: true,
  getQueue: true,
  getJob: true,
  listOrgs: true,
  listKeys: true,
  listAuditLog: true,
  readStats: true,
  readGauges: true,
};

export function isQuery(name: StoreOperationName): boolean {
  return name in QUERIES;
}
