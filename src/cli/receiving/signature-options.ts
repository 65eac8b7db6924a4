import { Option } from "commander";

export interface SignatureOptions {
  prefix?: string;
  webhookId?: string;
}

export const prefixOption = () =>
  new Option("--prefix <prefix>", "the webhook's header_prefix (default: X-KB or X-CHAMPREP)");

export const webhookIdOption = (description: string) =>
  new Option("--webhook-id <id>", description).env("INTURN_WEBHOOK_ID");

/** Read from the environment only: a flag would show in the process list. */
export function webhookSecrets(): string {
  const text = process.env.INTURN_WEBHOOK_SECRET?.trim();
  if (!text) throw new Error("Set INTURN_WEBHOOK_SECRET to the webhook's secret, or to both, with a comma between.");
  return text;
}
