import { Button, Group, Stack } from "@mantine/core";
import { Link } from "react-router";
import type { Attempt, QueueState, Webhook } from "../../src/client/index.js";
import { formatSpan } from "../../src/protocol/time.js";
import { LIVE, useRead } from "../data/queries.js";
import { advise } from "../deliveries/answers.js";
import { DeliveryActions } from "../deliveries/delivery-actions.js";
import { AnswerText, deliveryPath, ResponseBody } from "../deliveries/delivery-parts.js";
import { useScope } from "../session/scope.js";
import { Callout } from "../ui/callout.js";
import { Facts } from "../ui/facts.js";
import { countOf } from "../ui/format.js";
import { Ago, Countdown } from "../ui/time.js";
import { ResumeButtons } from "./resume-buttons.js";
import { describeTrouble } from "./webhook-parts.js";

const AFTER_A_FAILURE = {
  strict: "Events are sent in order, so later ones wait until this one succeeds or is skipped.",
  per_object: "Later events of the same object wait until it succeeds or is skipped.",
  none: "Each failed delivery is retried on its own schedule.",
};

function waysToCatchUp({ batch, ordering, rate_limit }: Webhook): string {
  const ways = [
    rate_limit !== null && "raise its rate limit",
    batch ? "make its batches larger" : "send events in batches, once the receiver can take them",
    ordering === "strict" ? "keep order only for each object" : "allow more requests in flight",
  ];
  return `To catch up, ${ways.filter(Boolean).join(", or ")}.`;
}

function consequence(webhook: Webhook, { cause, ordering }: QueueState): string {
  if (cause === "disabled") return "New events are not queued for it. When you enable it, you can have them sent too.";
  if (cause === "paused") return "Nothing is lost: events are still queued, and are sent when you resume.";
  if (cause === "skipping") return "Its earlier backlog is being skipped. Sending goes on after that.";
  if (cause === "earlier_ordering") return "What was queued before its ordering was changed must be sent first.";
  if (cause === "retry") return AFTER_A_FAILURE[ordering];
  if (webhook.attention === "behind") return `Nothing is failing. ${waysToCatchUp(webhook)}`;
  return "Deliveries that used up their attempts are not sent again until you replay them.";
}

function LastFailure({ attempt }: { attempt: Attempt }) {
  return (
    <Stack gap={6}>
      <span>
        <AnswerText answer={attempt} />{" "}
        <span className="muted">
          · <Ago time={attempt.at} />
        </span>
      </span>
      <ResponseBody answer={attempt} />
    </Stack>
  );
}

/** Says why a webhook is not sending, and offers what will get it going. Shows nothing while all is well. */
export function QueueExplanation({ webhook }: { webhook: Webhook }) {
  const { can, to } = useScope();
  const { id, attention } = webhook;
  const enabled = attention !== null || webhook.backlog > 0;
  const { data: queue } = useRead(["queue", id], (api) => api.webhooks.queue(id), { every: LIVE, enabled });
  if (!enabled || !queue || (attention === null && queue.cause !== "earlier_ordering")) return null;

  const active = webhook.status === "active";
  const head = webhook.backlog > 0 ? queue.head : undefined;
  const retrying = active && head?.status === "retrying" ? head : undefined;
  const failure = queue.last_failure;
  const title =
    retrying && queue.ordering === "strict" ? "A failing delivery is holding up the queue" : describeTrouble(webhook);
  return (
    <Callout role="region" tone={active ? "warn" : webhook.status_reason === "manual" ? "plain" : "bad"} title={title}>
      <p>{consequence(webhook, queue)}</p>
      <Facts
        of={{
          [retrying ? "Held by" : head?.in_flight ? "Being sent" : "Next in line"]: head && (
            <p>
              <Link to={to(deliveryPath(head))}>
                #{head.sequence} {head.type}
              </Link>
              {head.attempts.length > 0 && (
                <span className="muted nowrap"> · {countOf(head.attempts.length, "attempt")}</span>
              )}
            </p>
          ),
          "Last answer": failure && <LastFailure attempt={failure} />,
          "What to do": failure && advise(failure),
          "Next attempt": retrying?.in_flight
            ? "Being sent now"
            : retrying?.next_attempt_at && <Countdown time={retrying.next_attempt_at} />,
          Waiting: webhook.backlog > 0 && countOf(webhook.backlog, "delivery", "deliveries"),
          "Time needed": !!queue.backlog_seconds && `About ${formatSpan(queue.backlog_seconds, 2)} at the recent pace`,
          "Given up": webhook.exhausted > 0 && (
            <Link to={to(`/webhooks/${id}`, { status: "exhausted" })}>
              {countOf(webhook.exhausted, "delivery", "deliveries")}
            </Link>
          ),
        }}
      />
      {can("manageWebhooks") && (
        <Group gap="xs" mt={4}>
          {retrying && <DeliveryActions key={retrying.id} delivery={retrying} />}
          {!active && <ResumeButtons webhook={webhook} />}
          {attention === "behind" && (
            <Button variant="default" component={Link} to={to(`/webhooks/${id}/edit`)}>
              Change batches or ordering
            </Button>
          )}
        </Group>
      )}
    </Callout>
  );
}
