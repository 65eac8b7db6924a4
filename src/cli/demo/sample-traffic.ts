import { randomInt } from "node:crypto";
import type { Client, WebhookInput } from "../../client/index.js";
import { wait } from "../../client/wait.js";
import { customerEvents, sampleCatalog } from "./sample-events.js";

const SECOND_ORG = "example-shop";
const FIRST_CUSTOMERS = 8;

function sampleWebhooks(receivers: string): [org: string, WebhookInput][] {
  const to = (path: string, uid: string, description: string, events: string[]) => ({
    url: receivers + path,
    uid,
    description,
    events,
  });
  return [
    ["default", to("/healthy", "healthy", "Data warehouse", ["*"])],
    ["default", to("/flaky", "flaky", "Accounting sync", ["invoice.*"])],
    // Its short schedule ends in a pause within seconds, so that there is a stuck queue to look at.
    [
      "default",
      { ...to("/dead", "dead", "Old CRM", ["customer.*", "subscription.*"]), retry_schedule: "250ms,500ms,1s,2s" },
    ],
    [SECOND_ORG, { ...to("/healthy", "orders", "Order service", ["invoice.paid", "card.*"]), ordering: "per_object" }],
  ];
}

export async function loadSamples(client: Client, receivers: string): Promise<void> {
  await client.orgs.put(SECOND_ORG, { name: "Example Shop", allow_private: true });
  for (const [type, declaration] of sampleCatalog()) await client.eventTypes.declare(type, declaration);
  for (const [org, webhook] of sampleWebhooks(receivers)) await client.forOrg(org).webhooks.create(webhook);
  for (const org of ["default", SECOND_ORG]) {
    await client
      .forOrg(org)
      .events.publishBatch(Array.from({ length: FIRST_CUSTOMERS }, () => customerEvents()).flat());
  }
}

/** About one event a second. */
export async function publishSamples(client: Client, signal: AbortSignal): Promise<void> {
  while (true) {
    const org = client.forOrg(randomInt(4) === 0 ? SECOND_ORG : "default");
    for (const event of customerEvents()) {
      await wait(randomInt(400, 1600), signal).catch(() => {});
      if (signal.aborted) return;
      await org.events.publish(event);
    }
  }
}
