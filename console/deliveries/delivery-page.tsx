import { Group, Stack } from "@mantine/core";
import { Link } from "react-router";
import type { Attempt, Delivery, Webhook } from "../../src/client/index.js";
import { usePathPart } from "../data/address-state.js";
import { LIVE, useRead } from "../data/queries.js";
import { useEvent, useWebhook } from "../data/reads.js";
import { useScope } from "../session/scope.js";
import { Json } from "../ui/code.js";
import { Facts } from "../ui/facts.js";
import { formatLatency } from "../ui/format.js";
import { Loaded } from "../ui/loaded.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";
import { Countdown, Moment } from "../ui/time.js";
import { isSuccess } from "./answers.js";
import { DeliveryActions } from "./delivery-actions.js";
import { AnswerText, DeliveryTag, ResponseBody } from "./delivery-parts.js";

function AttemptEntry({ attempt }: { attempt: Attempt }) {
  return (
    <Stack component="li" gap={4} data-tone={isSuccess(attempt) ? "good" : "bad"}>
      <Group justify="space-between" gap="0 1rem">
        <strong>
          <AnswerText answer={attempt} />
        </strong>
        <span className="muted small">{formatLatency(attempt.duration_ms)}</span>
      </Group>
      <p className="muted small">
        Attempt {attempt.number} · <Moment time={attempt.at} />
        {attempt.batch_size > 1 && ` · in a batch of ${attempt.batch_size}`}
      </p>
      <ResponseBody answer={attempt} />
    </Stack>
  );
}

function NextStep({ delivery, webhook }: { delivery: Delivery; webhook: Webhook | undefined }) {
  if (delivery.in_flight) return "Being sent now";
  if (webhook && webhook.status !== "active") return `Waits until the webhook is no longer ${webhook.status}`;
  if (delivery.status === "pending" || !delivery.next_attempt_at) return "Waits for its turn in the queue";
  return (
    <>
      Next attempt <Countdown time={delivery.next_attempt_at} />
    </>
  );
}

function DeliveryDetails({ delivery }: { delivery: Delivery }) {
  const { to } = useScope();
  const event = useEvent(delivery.event_id);
  const webhook = useWebhook(delivery.webhook_id).data;
  return (
    <>
      <Facts
        of={{
          Webhook: <Link to={to(`/webhooks/${delivery.webhook_id}`)}>{webhook?.url ?? delivery.webhook_id}</Link>,
          Event: (
            <Link to={to(`/events/${delivery.event_id}`)}>
              <code>{delivery.event_id}</code>
            </Link>
          ),
          Sequence: `#${delivery.sequence}`,
          "Delivery id": delivery.id,
        }}
      />
      <div className="columns">
        <Panel title="Attempts">
          <ol className="timeline">
            {(delivery.status === "pending" || delivery.status === "retrying") && (
              <li data-tone="info">
                <NextStep delivery={delivery} webhook={webhook} />
              </li>
            )}
            {delivery.attempts.toReversed().map((attempt) => (
              <AttemptEntry key={attempt.number} attempt={attempt} />
            ))}
            <li data-tone="plain" className="muted">
              Queued <Moment time={delivery.created_at} />
            </li>
          </ol>
        </Panel>
        <Panel title="Data, as published">
          {webhook?.payload === "thin" && (
            <p className="muted">This webhook takes thin payloads, which leave it out.</p>
          )}
          <Loaded query={event}>{({ data_text }) => <Json label="data" text={data_text} />}</Loaded>
        </Panel>
      </div>
    </>
  );
}

export default function DeliveryPage() {
  const { to } = useScope();
  const webhookId = usePathPart("id");
  const id = Number(usePathPart("deliveryId"));
  const query = useRead(["delivery", webhookId, id], (api) => api.deliveries.get(webhookId, id), { every: LIVE });
  const delivery = query.data;
  return (
    <Page
      title={delivery ? `Delivery of ${delivery.type}` : "Delivery"}
      badge={delivery && <DeliveryTag delivery={delivery} />}
      back={{ to: to(`/webhooks/${encodeURIComponent(webhookId)}`), label: "Deliveries" }}
      actions={delivery && <DeliveryActions delivery={delivery} />}
    >
      <Loaded query={query}>{(data) => <DeliveryDetails delivery={data} />}</Loaded>
    </Page>
  );
}
