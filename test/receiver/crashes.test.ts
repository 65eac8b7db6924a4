import fc from "fast-check";
import { expect, test } from "vitest";
import { freePort } from "../support/ports.js";
import { inRepository, startProgram } from "./program.js";
import { realSender } from "./sender.js";
import { newInbox, SECRET, sql } from "./support.js";

const ROUNDS = 10;
const PER_ROUND = 1000;
const CARDS = 200;
const OUTAGE_ROUND = 2;
/** How many of a round's events have taken effect when the kill comes. */
const KILL_POINTS = fc.sample(fc.noBias(fc.integer({ min: 1, max: 700 })), { seed: 20261020, numRuns: ROUNDS });

const event = (version: number) => ({
  id: `e${version}`,
  type: "card.updated",
  object: { type: "card", id: `c${version % CARDS}` },
  data: { version },
});

test("10,000 events take effect exactly once, through kills, dropped answers and an outage", async () => {
  const inbox = await newInbox();
  await sql(inbox, "create table effects (id text, sequence integer)");
  await sql(inbox, "create table cards (id text primary key, version integer)");
  const count = async (what = "*") => (await sql(inbox, `select count(${what}) as count from effects`))[0].count;

  const { client, sender, env: senderEnv } = await realSender({ INTURN_RETRY_SCHEDULE: "20ms,20ms" });
  const PORT = await freePort();
  const webhook = await client.webhooks.create({
    url: `http://127.0.0.1:${PORT}/`,
    events: ["card.*"],
    secret: SECRET,
  });
  const env = { ...senderEnv, PORT, INTURN_INBOX: inbox, INTURN_WEBHOOK_ID: webhook.id };
  const receivers = [];
  async function startReceiver() {
    receivers.push(startProgram(process.execPath, [inRepository("test/receiver/crashing-receiver.mjs")], { env }));
    await receivers.at(-1).url();
  }
  const status = async () => (await client.webhooks.get(webhook.id)).status;
  const resumeIfPaused = async () => (await status()) === "paused" && client.webhooks.resume(webhook.id);
  async function until(reached: () => Promise<boolean>) {
    await expect.poll(() => resumeIfPaused().then(reached), { interval: 25, timeout: 90_000 }).toBe(true);
  }

  await startReceiver();
  await client.events.publish({ type: "invoice.paid", data: "not subscribed to" });
  for (const [round, killPoint] of KILL_POINTS.entries()) {
    const first = round * PER_ROUND;
    const publish = () => client.events.publishBatch(Array.from({ length: PER_ROUND }, (_, at) => event(first + at)));
    if (round === OUTAGE_ROUND) {
      await receivers.at(-1).stop("SIGKILL");
      await publish();
      await expect.poll(status).toBe("paused");
      expect((await client.deliveries.list(webhook.id, { status: "exhausted" })).data).not.toEqual([]);
      // The sender gives up on all of these, so only the feed can bring them.
      await client.webhooks.resume(webhook.id, { skip_backlog: true });
      await expect.poll(async () => (await client.webhooks.get(webhook.id)).backlog).toBe(0);
      // From here on deliveries overlap, and their sequences arrive out of order.
      await client.webhooks.update(webhook.id, { ordering: "per_object" });
      await startReceiver();
      continue;
    }
    await publish();
    await until(async () => (await count()) >= first + killPoint);
    const [killSender, killReceiver] = [round % 3 !== 0, round % 3 !== 1];
    await Promise.all([killSender && sender.kill(), killReceiver && receivers.at(-1).stop("SIGKILL")]);
    await Promise.all([killSender && sender.restart(), killReceiver && startReceiver()]);
  }

  const total = ROUNDS * PER_ROUND;
  const waiting = () => sql(inbox, "select 1 from inturn_inbox_events where state <> 'done' limit 1");
  await until(async () => (await client.webhooks.get(webhook.id)).backlog === 0 && (await count()) >= total);
  await expect.poll(waiting).toEqual([]);

  const effects = (await sql(inbox, "select id from effects")).map(({ id }) => id);
  expect(effects.sort()).toEqual(Array.from({ length: total }, (_, version) => event(version).id).sort());
  const versions = (await sql(inbox, "select version from cards order by version")).map(({ version }) => version);
  expect(versions).toEqual(Array.from({ length: CARDS }, (_, card) => total - CARDS + card));
  // Both ways in were used: only a delivery has a sequence.
  expect(await count("sequence")).toBeGreaterThan(0);
  expect(await count("sequence")).toBeLessThanOrEqual(total - PER_ROUND);
  expect(receivers.map(({ stdout }) => stdout).join("")).toContain("Dropped an answer");
}, 240_000);
