import { Stack } from "@mantine/core";
import type { Attempt, Delivery, DeliveryStatus } from "../../src/client/index.js";
import { Code } from "../ui/code.js";
import { capitalize } from "../ui/format.js";
import { Tag, type Tone } from "../ui/tag.js";
import { isSuccess, type ShownResult, summarize } from "./answers.js";

const TONES: Record<DeliveryStatus, Tone> = {
  pending: "info",
  retrying: "warn",
  succeeded: "good",
  exhausted: "bad",
  skipped: "plain",
};

export const DELIVERY_STATUSES = Object.keys(TONES) as DeliveryStatus[];

export function deliveryPath({ webhook_id, id }: Delivery): string {
  return `/webhooks/${webhook_id}/deliveries/${id}`;
}

export function DeliveryTag({ delivery }: { delivery: Delivery }) {
  if (delivery.in_flight) return <Tag tone="info">Being sent</Tag>;
  return <Tag tone={TONES[delivery.status]}>{capitalize(delivery.status)}</Tag>;
}

export function AnswerText({ answer }: { answer: ShownResult }) {
  return (
    <span className="toned" data-tone={isSuccess(answer) ? "good" : "bad"}>
      {summarize(answer)}
    </span>
  );
}

export function LastAnswer({ delivery }: { delivery: Delivery }) {
  const attempt = delivery.attempts.at(-1);
  return <span className="clip muted">{attempt ? summarize(attempt) : "Not tried"}</span>;
}

export function ResponseBody({ answer }: { answer: Pick<Attempt, "response_body"> }) {
  if (!answer.response_body) return null;
  return (
    <Stack className="short">
      <Code label="response" text={answer.response_body} />
    </Stack>
  );
}
