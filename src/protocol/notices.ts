export const NOTICE_DESCRIPTIONS = {
  "webhook.failing": "A webhook has failed three times in a row.",
  "webhook.recovered": "A webhook that was failing has succeeded.",
  "webhook.delivery_exhausted": "A delivery has used up its attempts.",
  "webhook.paused": "A webhook was paused after too many failures. Its events are still queued.",
  "webhook.disabled": "A webhook was disabled. New events are not queued for it.",
} as const;

export type NoticeType = keyof typeof NOTICE_DESCRIPTIONS;

/** The `data` of a notice. Its `object` is the webhook. It holds no response body, which could echo a payload. */
export interface NoticeData {
  /** The uid of the webhook's org. It is filled in as the notice is published. */
  org?: string;
  webhook: {
    id: string;
    /** Only the origin: the rest of a URL is often a secret. */
    url: string;
    description: string | null;
    status: string;
    status_reason: string | null;
    consecutive_failures: number;
  };
  delivery: { id: number; event_id: string; type: string; sequence: number } | null;
  last_answer: { at: string; status_code: number | null; error: string | null } | null;
  /** How many notices of this kind were left out for this webhook since the last, to keep to the limit on them. */
  suppressed: number;
}
