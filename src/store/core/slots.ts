/** Webhooks fall into this many slots, and each slot is sent from by one server at a time. */
export const SLOTS = 256;

export function slotOf(webhookId: number): number {
  return webhookId % SLOTS;
}
