import { type Brand, forCustomers } from "../protocol/brand.js";
import { NOTICE_DESCRIPTIONS, type NoticeType } from "../protocol/notices.js";
import type { Mail } from "../store/events/mail.js";

const WORDING: Record<NoticeType, { headline: string; advice: string }> = {
  "webhook.failing": {
    headline: "is failing",
    advice: "Nothing is lost: deliveries are retried, and later ones wait their turn.",
  },
  "webhook.recovered": { headline: "has recovered", advice: "What was waiting is being sent. There is nothing to do." },
  "webhook.delivery_exhausted": {
    headline: "missed a delivery",
    advice: "Once the receiver works, redeliver or replay it.",
  },
  "webhook.paused": {
    headline: "is paused",
    advice: "Once the receiver works, resume the webhook: all that it missed is then sent, in order.",
  },
  "webhook.disabled": {
    headline: "is disabled",
    advice: "Enable it to get events again. What it missed meanwhile can then be sent too.",
  },
};

const STOPPED: Record<string, NoticeType> = { paused: "webhook.paused", disabled: "webhook.disabled" };

const oneLine = (text: string) => text.replace(/\p{Cc}/gu, " ");

/** Plain text only, so that nothing a user typed can become markup. */
export function composeMail(
  { type, data, org }: Mail,
  publicUrl: string | undefined,
  brand: Brand = {},
): { subject: string; text: string } {
  const { webhook, delivery, last_answer: answer } = data;
  const { headline } = WORDING[type];
  // A redelivery can succeed while the webhook sends nothing else.
  const { advice } = WORDING[type === "webhook.recovered" ? (STOPPED[webhook.status] ?? type) : type];
  const facts = [
    `Org: ${oneLine(org.name)}`,
    `Webhook: ${webhook.id}, ${webhook.url}`,
    webhook.description && `Description: ${oneLine(webhook.description)}`,
    `Notice: ${type}`,
    delivery && `Delivery: ${delivery.id}, of the ${delivery.type} event ${delivery.event_id}`,
    answer && `Last answer: ${answer.error ? forCustomers(answer.error) : answer.status_code}, at ${answer.at}`,
  ];
  const link = publicUrl && `${publicUrl}/#/webhooks/${webhook.id}?org=${encodeURIComponent(org.uid)}`;
  const paragraphs = [
    NOTICE_DESCRIPTIONS[type],
    facts.filter(Boolean).join("\n"),
    advice,
    link,
    brand.docsUrl && `Documentation: ${brand.docsUrl}`,
    brand.name,
  ];
  return {
    subject: `Your ${brand.name ? `${brand.name} ` : ""}webhook to ${new URL(webhook.url).host} ${headline}`,
    text: `${paragraphs.filter(Boolean).join("\n\n")}\n`,
  };
}
