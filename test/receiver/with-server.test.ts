import { expect, test } from "vitest";
import { jsonText } from "#dist/client/index";
import { freePort } from "../support/ports.js";
import { programs } from "../support/programs.js";
import { inRepository, startInturn, startProgram } from "./program.js";
import { realSender } from "./sender.js";
import { newInbox } from "./support.js";

async function setUp(settings = {}) {
  const { client, env } = await realSender();
  const PORT = await freePort();
  const webhook = await client.webhooks.create({ url: `http://127.0.0.1:${PORT}/`, events: ["order.*"], ...settings });
  const own = { PORT, INTURN_INBOX: await newInbox(), INTURN_WEBHOOK_ID: webhook.id };
  return { client, webhook, env: { ...env, ...own, INTURN_WEBHOOK_SECRET: webhook.secret } };
}

test("the example sender reaches the example receiver", async () => {
  const { env } = await setUp();
  const receiver = startProgram(process.execPath, [inRepository("examples/receiver.mjs")], { env });
  await receiver.url();
  expect(await startProgram(process.execPath, [inRepository("examples/sender.mjs")], { env }).exited).toBe(0);
  await expect
    .poll(() => receiver.lines().slice(1))
    .toEqual(
      [/is now placed/, /^Ship order/, /is now paid/, /is now shipped/].map((line) => expect.stringMatching(line)),
    );
});

test.skipIf(!programs.Python)("the Python receiver gets from the feed only what it subscribes to", async () => {
  const { client, webhook, env } = await setUp();
  const start = () => startProgram(programs.Python, [inRepository("examples/receiver.py")], { env });
  const first = start();
  await first.url();
  expect(await client.webhooks.test(webhook.id)).toMatchObject({ status_code: 204 });
  await first.stop();
  await client.webhooks.pause(webhook.id);
  await client.events.publishBatch(["card.lost", "order.paid"].map((type) => ({ id: type.slice(-4), type, data: {} })));
  await expect.poll(start().lines).toEqual(["order.paid paid"]);
});

test.each([{ payload: "thin" }, { format: "compact", payload: "thin" }, { format: "compact" }])(
  "inturn receive prints the data as published, on one line, for a webhook with %j",
  async (settings) => {
    const { client, env } = await setUp(settings);
    const program = startInturn(["receive", "--port", `${env.PORT}`, "--feed", env.INTURN_URL], { env });
    await program.url();
    await client.events.publish({ type: "order.paid", data: jsonText('{\n "z": 9007199254740993,\n "b": 1.10\n}') });
    await expect.poll(program.lines).toEqual([expect.stringContaining('"data":{"z":9007199254740993,"b":1.10}')]);
  },
);

const RECEIVERS = {
  "inturn receive": (env) => startInturn(["receive", "--port", `${env.PORT}`], { env }),
  "the Python receiver": (env) => startProgram(programs.Python, [inRepository("examples/receiver.py")], { env }),
};

test.for([
  ["inturn receive", "standard"],
  ["inturn receive", "compact"],
  ["the Python receiver", "standard"],
])("%s takes a server's batches in the %s format, each event once and in order", async ([name, format], { skip }) => {
  skip(name.includes("Python") && !programs.Python);
  const { client, webhook, env } = await setUp({ format, batch: { max_events: 50 } });
  const program = RECEIVERS[name](env);
  await program.url();
  expect(await client.webhooks.test(webhook.id)).toMatchObject({ status_code: 204 });
  const ids = Array.from({ length: 200 }, (_, index) => `e-${index}`);
  const publish = (some: string[]) =>
    client.events.publishBatch(some.map((id) => ({ id, type: "order.paid", data: [{ id: "x" }] })));
  await publish(ids.slice(0, -1));
  await expect.poll(() => client.webhooks.get(webhook.id)).toMatchObject({ backlog: 0 });
  const { data: deliveries } = await client.deliveries.list(webhook.id);
  expect(Math.max(...deliveries.map(({ attempts }) => attempts[0].batch_size))).toBeGreaterThan(1);

  await client.deliveries.redeliver(webhook.id, deliveries[0].id);
  await publish(ids.slice(-1));
  await expect.poll(() => program.lines().map((line) => /e-\d+/.exec(line)?.[0])).toEqual(ids);
});
