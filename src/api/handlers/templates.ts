import { chargeForParsing } from "../../delivery/destinations/template-renderer.js";
import type { Org } from "../../protocol/api/orgs.js";
import type { templateOperations } from "../../protocol/api/templates.js";
import { invalidField } from "../../protocol/problem.js";
import type { Template } from "../../protocol/template.js";
import type { Caller } from "../../store/access/tokens.js";
import type { Handlers } from "../call.js";

/** Operators have no rate limit. */
export function chargeForTemplate(caller: Caller, org: Org, template: Template | null | undefined): void {
  if (template && caller.role !== "operator") chargeForParsing(org.id, template);
}

export const templateHandlers: Handlers<keyof typeof templateOperations> = {
  async previewTemplate({ services, caller, org, body: { template, event_id, type }, json }) {
    chargeForTemplate(caller, org, template);
    const [data] = json.data;
    if (event_id !== undefined && (type ?? data) !== undefined)
      throw invalidField("event_id", "cannot go with `type` or `data`. Give a stored event or one of your own.");
    return services.webhooks.previewTemplate(
      org.id,
      template,
      event_id ?? { type: type ?? "webhook.test", data: data ?? "{}" },
    );
  },
};
