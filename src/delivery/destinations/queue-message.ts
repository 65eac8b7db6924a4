import type { WireRequest } from "../../protocol/wire.js";
import type { OutgoingAttempt } from "./destination.js";

const SIGNED_HEADERS = ["webhook-id", "webhook-timestamp", "webhook-signature"];

export function headerOf({ headers }: WireRequest, name: string): string | undefined {
  const at = headers.findIndex((text, index) => index % 2 === 0 && text.toLowerCase() === name);
  return at === -1 ? undefined : headers[at + 1];
}

/** What a queue's message carries beside its body: enough to verify it, and to choose it without reading it. */
export function attributesOf(request: WireRequest, { deliveries, test }: OutgoingAttempt): Record<string, string> {
  const signed = SIGNED_HEADERS.map((name) => [name, headerOf(request, name)]).filter(([, value]) => value);
  // A bare or templated body has no room to say that it is a test.
  return { ...Object.fromEntries(signed), type: deliveries[0].event.type, ...(test && { test: "true" }) };
}
