import { randomInt } from "node:crypto";
import type { Client, WebhookInput } from "../../client/index.js";
import { wait } from "../../client/wait.js";
import type { DemoClock } from "./demo-clock.js";
import { customerEvents, sampleCatalog } from "./sample-events.js";

const SECOND_ORG = "example-shop";
/** The real time that each hour of the history takes. */
const HOUR_TAKES_MS = 120;

const customers = (count: number) => Array.from({ length: count }, () => customerEvents()).flat();

/** Lives through the last day, with more customers by day than by night. */
async function publishHistory(client: Client, clock: DemoClock): Promise<void> {
  for (; clock.hoursBehind > 0; clock.hoursBehind--) {
    const daylight = Math.sin((new Date(clock.now()).getHours() / 24) * Math.PI) ** 2;
    await client.forOrg("default").events.publishBatch(customers(1 + Math.round(daylight * randomInt(2, 5))));
    await client.forOrg(SECOND_ORG).events.publishBatch(customers(1));
    await wait(HOUR_TAKES_MS);
    // Reading the figures saves the attempts made so far, under this hour.
    await client.stats.get({ all_orgs: true });
  }
}

export async function loadSamples(client: Client, receivers: string, clock: DemoClock): Promise<void> {
  const add = (org: string, path: string, webhook: Omit<WebhookInput, "url">) =>
    client.forOrg(org).webhooks.create({ url: receivers + path, ...webhook });
  await client.orgs.put(SECOND_ORG, { name: "Example Shop", allow_private: true });
  for (const [type, declaration] of sampleCatalog()) await client.eventTypes.declare(type, declaration);
  const ordering = "per_object";
  await add("default", "/healthy", { uid: "healthy", description: "Data warehouse", events: ["*"], ordering });
  await add("default", "/flaky", {
    uid: "flaky",
    description: "Accounting sync",
    events: ["invoice.*"],
    ordering: "none",
  });
  await add(SECOND_ORG, "/healthy", {
    uid: "orders",
    description: "Order service",
    events: ["invoice.paid", "card.*"],
    ordering,
  });
  await publishHistory(client, clock);

  // Its short schedule ends in a pause within seconds, so that there is a stuck queue to look at.
  const retry_schedule = "250ms,500ms,1s,2s";
  await add("default", "/dead", {
    uid: "dead",
    description: "Old CRM",
    events: ["customer.*", "subscription.*"],
    retry_schedule,
  });
  await client.forOrg("default").events.publishBatch(customers(3));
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
