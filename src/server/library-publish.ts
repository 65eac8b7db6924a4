import { SINGLE_LEVEL, toDrafts } from "../api/event-drafts.js";
import { readJsonBody } from "../api/json-body.js";
import { createValidator } from "../api/validation.js";
import { InturnError } from "../client/error.js";
import { callPublish, type Queryable } from "../client/in-transaction.js";
import { stringifyEvent } from "../client/json-text.js";
import { BatchItem, type Published } from "../protocol/api/events.js";
import { Problem } from "../protocol/problem.js";
import type { EventDraft } from "../rules/event-identity.js";
import type { Services } from "../services/services.js";

export interface PublishOptions {
  /** The org's uid. It may be left out while `default` is the only org. */
  org?: string | undefined;
  idempotencyKey?: string | undefined;
  /** The W3C trace context that its attempts become spans of. */
  traceparent?: string | undefined;
}

const validate = createValidator(BatchItem, "body");

/** The same checks as over HTTP, without the HTTP. Refusals are the client's `InturnError`s. */
export async function publishDirectly(
  running: () => Services,
  event: { data?: unknown },
  { org, idempotencyKey, traceparent, transaction }: PublishOptions & { transaction?: Queryable },
): Promise<Published | undefined> {
  try {
    const json = readJsonBody(stringifyEvent(event), SINGLE_LEVEL);
    const item = { org, idempotency_key: idempotencyKey, ...(json.value as object) } as BatchItem;
    validate(item);
    const [draft] = toDrafts([item], json, SINGLE_LEVEL, traceparent) as [EventDraft];
    if (transaction) return void (await callPublish(transaction, item.org, draft));
    const { keysAndOrgs, publisher } = running();
    const its = await keysAndOrgs.recallOrg(item.org);
    draft.orgId = its.id;
    return (await publisher.publish({ events: [draft] }, [its]))[0];
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    throw new InturnError(error.code, error.message, {
      status: error.status,
      outcomeUnknown: error.code === "store_unavailable",
    });
  }
}
