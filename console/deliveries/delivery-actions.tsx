import { Button } from "@mantine/core";
import type { Delivery } from "../../src/client/index.js";
import { Confirm } from "../data/confirm.js";
import { useButtonAction } from "../data/queries.js";
import { useScope } from "../session/scope.js";
import { Opens } from "../ui/opens.js";

export function DeliveryActions({ delivery }: { delivery: Delivery }) {
  const { webhook_id, id, status } = delivery;
  const retrying = status === "retrying";
  const redeliver = useButtonAction(
    (api) => api.deliveries.redeliver(webhook_id, id),
    retrying ? "Retry queued." : "Redelivery queued.",
  );
  const confirmSkip = (onClose: () => void) => (
    <Confirm
      title={`Skip delivery #${delivery.sequence}?`}
      submitLabel="Skip delivery"
      act={(api) => api.deliveries.skip(webhook_id, id)}
      done="Delivery skipped."
      onClose={onClose}
    >
      <p>
        The receiver will not get this <code>{delivery.type}</code> event, and the queue moves on. You can redeliver it
        later, out of order.
      </p>
    </Confirm>
  );
  if (!useScope().can("manageWebhooks")) return null;
  return (
    <>
      {status !== "pending" && (
        <Button variant={retrying ? "filled" : "default"} {...redeliver}>
          {retrying ? "Retry now" : "Redeliver"}
        </Button>
      )}
      {(retrying || status === "pending") && <Opens dialog={confirmSkip}>Skip</Opens>}
    </>
  );
}
