import fc from "fast-check";
import { expect, test } from "vitest";
import { freePort } from "../support/ports.js";
import { inRepository, startProgram } from "./program.js";
import { realSender } from "./sender.js";
import { newInbox, SECRET, sql } from "./support.js";

const EVENTS = 10_000;
const PER_ROUND = 1000;
const CARDS = 200;
/** How many of a round's events have taken effect when the kill comes. */
const KILL_POINTS = fc.sample(fc.noBias(fc.integer({ min: 1, max: 700 })), { seed: 20261020, numRuns: 6 });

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
  async function startReceiver(changes = {}) {
    const script = inRepository("test/receiver/crashing-receiver.mjs");
    receivers.push(startProgram(process.execPath, [script], { env: { ...env, ...changes } }));
    await receivers.at(-1).url();
  }
  const killReceiver = () => receivers.at(-1).stop("SIGKILL");
  const read = () => client.webhooks.get(webhook.id);
  const resumeIfPaused = async () => (await read()).status === "paused" && client.webhooks.resume(webhook.id);
  const until = (reached: () => Promise<boolean>) =>
    expect.poll(() => resumeIfPaused().then(reached), { interval: 25, timeout: 90_000 }).toBe(true);
  const settled = async () =>
    (await read()).backlog === 0 &&
    (await sql(inbox, "select 1 from inturn_inbox_events where state = 'pending' limit 1")).length === 0;
  let published = 0;
  const publish = () => client.events.publishBatch(Array.from({ length: PER_ROUND }, () => event(published++)));

  await startReceiver();
  await client.events.publish({ type: "invoice.paid", data: "not subscribed to" });
  await publish();
  await until(settled);

  // An outage longer than the retries. The sender gives up on a whole round, which only the feed can now bring.
  await killReceiver();
  await publish();
  await expect.poll(read).toMatchObject({ status: "paused" });
  expect((await client.deliveries.list(webhook.id, { status: "exhausted" })).data).not.toEqual([]);
  await client.webhooks.resume(webhook.id, { skip_backlog: true });
  await expect.poll(read).toMatchObject({ backlog: 0 });
  await startReceiver();

  for (const [round, killPoint] of KILL_POINTS.entries()) {
    // From here on deliveries overlap, and their sequences arrive out of order.
    if (round === 2) await client.webhooks.update(webhook.id, { ordering: "per_object" });
    await publish();
    await until(async () => (await count()) >= published - PER_ROUND + killPoint);
    await Promise.all([
      round % 3 !== 0 && sender.restart(),
      round % 3 !== 1 && killReceiver().then(() => startReceiver()),
    ]);
  }

  // A round is missed while the feed is closed to the receiver, so that it comes only after newer states were applied.
  await killReceiver();
  await client.webhooks.pause(webhook.id);
  await publish();
  await client.webhooks.resume(webhook.id, { skip_backlog: true });
  await expect.poll(read).toMatchObject({ backlog: 0 });
  await startReceiver({ INTURN_API_KEY: "a revoked key" });
  await publish();
  await until(settled);
  expect(await count()).toBeLessThanOrEqual(EVENTS - PER_ROUND);
  await killReceiver();
  await startReceiver();
  await until(async () => (await count()) >= EVENTS && settled());

  const effects = (await sql(inbox, "select id from effects")).map(({ id }) => id);
  expect(effects.sort()).toEqual(Array.from({ length: EVENTS }, (_, version) => event(version).id).sort());
  const versions = (await sql(inbox, "select version from cards order by version")).map(({ version }) => version);
  expect(versions).toEqual(Array.from({ length: CARDS }, (_, card) => EVENTS - CARDS + card));
  // Both ways in were used: only a delivery has a sequence.
  expect(await count("sequence")).toBeGreaterThan(0);
  expect(await count("sequence")).toBeLessThanOrEqual(EVENTS - 2 * PER_ROUND);
  expect(receivers.map(({ stdout }) => stdout).join("")).toContain("Dropped an answer");
}, 240_000);
