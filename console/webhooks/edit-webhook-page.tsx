import { notifications } from "@mantine/notifications";
import { useNavigate } from "react-router";
import type { Answer } from "../../src/client/index.js";
import { usePathPart } from "../data/address-state.js";
import { useWebhook } from "../data/reads.js";
import { useScope } from "../session/scope.js";
import { Loaded } from "../ui/loaded.js";
import { Page } from "../ui/page.js";
import { Prose } from "../ui/prose.js";
import { toPatch } from "./form/values.js";
import { WebhookForm } from "./form/webhook-form.js";

export default function EditWebhookPage() {
  const id = usePathPart("id");
  const back = useScope().to(`/webhooks/${encodeURIComponent(id)}`);
  const navigate = useNavigate();
  const query = useWebhook(id, false);

  function onSaved({ warnings }: Answer<"updateWebhook">) {
    notifications.show({ message: "Webhook saved.", role: "status" });
    for (const warning of warnings) {
      notifications.show({ color: "yellow", message: <Prose>{warning}</Prose>, autoClose: 15_000 });
    }
    navigate(back);
  }

  return (
    <Page title="Edit webhook" back={{ to: back, label: "Webhook" }}>
      <Loaded query={{ error: query.error, data: query.isFetchedAfterMount ? query.data : undefined }}>
        {(webhook) => (
          <WebhookForm
            webhook={webhook}
            save={(api, values, initial) => api.webhooks.update(id, toPatch(values, initial))}
            onSaved={onSaved}
            cancelTo={back}
          />
        )}
      </Loaded>
    </Page>
  );
}
