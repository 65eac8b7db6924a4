import { Button, Group, Stack } from "@mantine/core";
import { Link } from "react-router";
import type { Attempt, Webhook } from "../../src/client/index.js";
import { Confirm } from "../data/confirm.js";
import { LIVE, useButtonAction, useRead } from "../data/queries.js";
import { advise } from "../deliveries/answers.js";
import { DeliveryActions } from "../deliveries/delivery-actions.js";
import { AnswerText, deliveryPath, ResponseBody } from "../deliveries/delivery-parts.js";
import { useScope } from "../session/scope.js";
import { Callout } from "../ui/callout.js";
import { Facts } from "../ui/facts.js";
import { countOf } from "../ui/format.js";
import { Opens } from "../ui/opens.js";
import { Ago, Countdown } from "../ui/time.js";
import { describeTrouble } from "./webhook-parts.js";

function consequence({ status, ordering, backlog }: Webhook): string {
  if (status === "disabled")
    return "New events are not queued for it. What was already waiting is sent if you enable it.";
  if (status === "paused") return "Nothing is lost: events are still queued, and are sent when you resume.";
  if (backlog === 0) return "Nothing is waiting now. Deliveries that used up their attempts can be replayed.";
  if (ordering === "strict")
    return "Events are sent in order, so later ones wait until this one succeeds or is skipped.";
  if (ordering === "per_object") return "Later events of the same object wait until it succeeds or is skipped.";
  return "Each failed delivery is retried on its own schedule.";
}

function ResumeButtons({ webhook }: { webhook: Webhook }) {
  const verb = webhook.status === "paused" ? "Resume" : "Enable";
  const resume = useButtonAction((api) => api.webhooks.resume(webhook.id), "Active again. Its backlog is queued.");
  const confirmSkip = (onClose: () => void) => (
    <Confirm
      title="Skip the backlog?"
      submitLabel={`Skip and ${verb.toLowerCase()}`}
      act={(api) => api.webhooks.resume(webhook.id, { skip_backlog: true })}
      done="Active again, without its backlog."
      onClose={onClose}
    >
      <p>
        The receiver will not get {countOf(webhook.backlog, "waiting event")}, only those published from now on. Skipped
        deliveries can be replayed later.
      </p>
    </Confirm>
  );
  return (
    <>
      <Button {...resume}>{verb}</Button>
      {webhook.backlog > 0 && <Opens dialog={confirmSkip}>Skip the backlog…</Opens>}
    </>
  );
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
  const active = webhook.status === "active";
  // In the parallel orderings one object can be stuck while others succeed, and keep the failure count at nought.
  const enabled = !active || webhook.consecutive_failures > 0 || webhook.backlog > 0;
  const { data: queue, isLoading } = useRead(["queue", webhook.id], (api) => api.webhooks.queue(webhook.id), {
    every: LIVE,
    enabled,
  });
  const head = webhook.backlog > 0 ? queue?.head : undefined;
  const retrying = active && head?.status === "retrying" ? head : undefined;
  if (isLoading || (active && !retrying && webhook.consecutive_failures === 0)) return null;

  const failure = retrying?.attempts.at(-1) ?? queue?.last_failure;
  const title =
    retrying && webhook.ordering !== "none" ? "A failing delivery is holding up the queue" : describeTrouble(webhook);
  return (
    <Callout role="region" tone={active ? "warn" : webhook.status_reason === "manual" ? "plain" : "bad"} title={title}>
      <p>{consequence(webhook)}</p>
      <Facts
        of={{
          [retrying ? "Held by" : "Next in line"]: head && (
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
          "Next attempt": retrying?.next_attempt_at && <Countdown time={retrying.next_attempt_at} />,
          Waiting: webhook.backlog > 0 && countOf(webhook.backlog, "delivery", "deliveries"),
        }}
      />
      {can("manageWebhooks") && (retrying || !active) && (
        <Group gap="xs" mt={4}>
          {retrying ? <DeliveryActions key={retrying.id} delivery={retrying} /> : <ResumeButtons webhook={webhook} />}
        </Group>
      )}
    </Callout>
  );
}
