import { notifications } from "@mantine/notifications";
import { useNavigate } from "react-router";
import type { Answer } from "../../src/client/index.js";
import { usePathPart } from "../data/address-state.js";
import { useRead } from "../data/queries.js";
import { useScope } from "../session/scope.js";
import { Loaded } from "../ui/loaded.js";
import { Page } from "../ui/page.js";
import { Prose } from "../ui/prose.js";
import { forReader } from "../ui/wording.js";
import { toPatch } from "./form/values.js";
import { WebhookForm } from "./form/webhook-form.js";

export default function EditWebhookPage() {
  const id = usePathPart("id");
  const { to } = useScope();
  const back = to(`/webhooks/${encodeURIComponent(id)}`);
  const navigate = useNavigate();
  const query = useRead(["webhook", id], (api) => api.webhooks.get(id), { fresh: true });

  function onSaved({ id: savedId, warnings }: Answer<"updateWebhook">) {
    notifications.show({ message: "Webhook saved.", role: "status" });
    for (const warning of warnings) {
      notifications.show({ color: "yellow", message: <Prose>{forReader(warning)}</Prose>, autoClose: 15_000 });
    }
    // The address may hold a uid, which has just been changed.
    navigate(to(`/webhooks/${savedId}`), { replace: true });
  }

  return (
    <Page title="Edit webhook" back={{ to: back, label: "Webhook" }}>
      <Loaded query={query}>
        {(webhook) => (
          <WebhookForm
            webhook={webhook}
            save={(api, values, initial) => api.webhooks.update(webhook.id, toPatch(values, initial))}
            onSaved={onSaved}
            cancelTo={back}
          />
        )}
      </Loaded>
    </Page>
  );
}
