import { Button } from "@mantine/core";
import { useTimeout } from "@mantine/hooks";
import { notifications } from "@mantine/notifications";
import { useState } from "react";
import type { Delivery } from "../../src/client/index.js";
import { Confirm } from "../data/confirm.js";
import { useButtonAction } from "../data/queries.js";
import { useScope } from "../session/scope.js";
import { Opens } from "../ui/opens.js";

const DOUBLE_CLICK_MS = 1500;

export function DeliveryActions({ delivery }: { delivery: Delivery }) {
  const { webhook_id, id, status } = delivery;
  const retrying = status === "retrying";
  const retry = useButtonAction(async (api) => {
    const { status } = await api.deliveries.retry(webhook_id, id);
    notifications.show({ message: status === "succeeded" ? "Already delivered." : "Retry queued.", role: "status" });
  });
  const redeliver = useButtonAction((api) => api.deliveries.redeliver(webhook_id, id), "Redelivery queued.");
  // A successful retry puts Redeliver where Retry now was, which the second press of a double click must not reach.
  const [wasRetried, setWasRetried] = useState(false);
  const { start: forgetRetry } = useTimeout(() => setWasRetried(false), DOUBLE_CLICK_MS);
  const retryNow = () => {
    retry.onClick();
    setWasRetried(true);
    forgetRetry();
  };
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
      {(retrying || wasRetried) && (
        <Button loading={retry.loading} onClick={retryNow}>
          Retry now
        </Button>
      )}
      {!retrying && !wasRetried && status !== "pending" && (
        <Button variant="default" {...redeliver}>
          Redeliver
        </Button>
      )}
      {(retrying || status === "pending") && <Opens dialog={confirmSkip}>Skip</Opens>}
    </>
  );
}
