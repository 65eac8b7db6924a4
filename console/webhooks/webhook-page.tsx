import { Tabs } from "@mantine/core";
import type { Webhook } from "../../src/client/index.js";
import { AuditLog } from "../access/audit-log-page.js";
import { useAddressState, usePathPart } from "../data/address-state.js";
import { useWebhook } from "../data/reads.js";
import { DeliveryLog } from "../deliveries/delivery-log.js";
import { StatsView } from "../overview/stats-view.js";
import { useScope } from "../session/scope.js";
import { capitalize, withoutScheme } from "../ui/format.js";
import { Loaded } from "../ui/loaded.js";
import { Page } from "../ui/page.js";
import { QueueExplanation } from "./queue-explanation.js";
import { SigningPanel } from "./signing-panel.js";
import { WebhookActions } from "./webhook-actions.js";
import { WebhookTag } from "./webhook-parts.js";
import { WebhookSettings } from "./webhook-settings.js";

function WebhookTabs({ webhook }: { webhook: Webhook }) {
  const { id } = webhook;
  const { can } = useScope();
  const panels = {
    deliveries: <DeliveryLog webhookId={id} />,
    charts: <StatsView webhookId={id} />,
    ...(can("manageWebhooks") && {
      signing: <SigningPanel webhook={webhook} />,
      settings: <WebhookSettings webhook={webhook} />,
    }),
    ...(can("manageAccess") && { history: <AuditLog target={id} /> }),
  };
  const [tab = "deliveries", setTab] = useAddressState("tab", Object.keys(panels));
  return (
    <Tabs value={tab} onChange={setTab} keepMounted={false}>
      <Tabs.List mb="md">
        {Object.keys(panels).map((name) => (
          <Tabs.Tab key={name} value={name}>
            {capitalize(name)}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      {Object.entries(panels).map(([name, panel]) => (
        <Tabs.Panel key={name} value={name}>
          {panel}
        </Tabs.Panel>
      ))}
    </Tabs>
  );
}

export default function WebhookPage() {
  const { can, to } = useScope();
  const id = usePathPart("id");
  const query = useWebhook(id);
  const webhook = query.data;
  return (
    <Page
      title={webhook ? withoutScheme(webhook.url) : "Webhook"}
      badge={webhook && <WebhookTag webhook={webhook} />}
      lead={webhook?.description}
      back={{ to: to("/webhooks"), label: "Webhooks" }}
      actions={webhook && can("manageWebhooks") && <WebhookActions webhook={webhook} />}
    >
      <Loaded query={query}>
        {(loaded) => (
          <>
            <QueueExplanation webhook={loaded} />
            <WebhookTabs webhook={loaded} />
          </>
        )}
      </Loaded>
    </Page>
  );
}
