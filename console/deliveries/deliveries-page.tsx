import { useScope } from "../session/scope.js";
import { Opens } from "../ui/opens.js";
import { Page } from "../ui/page.js";
import { DeliveryLog } from "./delivery-log.js";
import { RecoveryDialog } from "./recovery-dialog.js";

export default function DeliveriesPage() {
  const recover = useScope().can("manageWebhooks") && (
    <Opens dialog={(onClose) => <RecoveryDialog onClose={onClose} />}>Recover from an outage…</Opens>
  );
  return (
    <Page title="Deliveries" lead="What was sent, or waits to be, across all webhooks." actions={recover}>
      <DeliveryLog />
    </Page>
  );
}
