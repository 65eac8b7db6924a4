import type { Webhook } from "../../src/client/index.js";
import { useScope } from "../session/scope.js";
import { capitalize, countOf, withoutScheme } from "../ui/format.js";
import { RowLink } from "../ui/row-link.js";
import { Tag } from "../ui/tag.js";

export function WebhookTag({ webhook }: { webhook: Webhook }) {
  const { attention, status, status_reason } = webhook;
  if (attention === null) return <Tag tone="good">Active</Tag>;
  const tone = status === "active" ? "warn" : status_reason === "manual" ? "plain" : "bad";
  return <Tag tone={tone}>{capitalize(attention)}</Tag>;
}

export function WebhookRowLink({ webhook }: { webhook: Webhook }) {
  const { to } = useScope();
  return <RowLink to={to(`/webhooks/${webhook.id}`, { org: webhook.org })}>{withoutScheme(webhook.url)}</RowLink>;
}

/** Why a webhook is not sending as it should, in a few words. */
export function describeTrouble({
  attention,
  status,
  status_reason,
  consecutive_failures,
  exhausted,
}: Webhook): string {
  if (attention === null) return "An earlier backlog is draining";
  if (attention === "stuck") return "One delivery keeps failing";
  if (attention === "exhausted") return `${countOf(exhausted, "delivery", "deliveries")} ran out of attempts`;
  if (attention === "behind") return "Healthy, but falling behind";
  if (attention === "failing")
    return consecutive_failures > 1 ? `The last ${consecutive_failures} attempts failed` : "The last attempt failed";
  if (status_reason === "too_many_failures") return "Paused after too many failures";
  if (status_reason === "gone") return "Disabled because the receiver answered 410 Gone";
  if (status_reason === "backlog_too_old") return "Disabled because it stayed paused for too long";
  return status === "paused" ? "Paused on request" : "Disabled on request";
}
