import type { templateOperations } from "../../protocol/api/templates.js";
import { invalidField } from "../../protocol/problem.js";
import type { Handlers } from "../call.js";

export const templateHandlers: Handlers<keyof typeof templateOperations> = {
  async previewTemplate({ services, org, body: { template, event_id, type }, json }) {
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
