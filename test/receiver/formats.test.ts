import { expect, test } from "vitest";
import { jsonText } from "#dist/client/index";
import { nodeHandler } from "#dist/receiver/index";
import { cliForNewOrg } from "../cli/run-cli.js";
import { sharedServer } from "../client/server.js";
import { listen, newInbox, SECRET, testReceiver } from "./support.js";

const server = sharedServer();
const DATA = '{"type":"orders/create","total":9007199254740993}';
const ORDER = { type: "order", id: "7" };

/** A kit with no setting for the format, behind a real webhook. It has seen a test send and then one event. */
async function receiveFromServer(settings) {
  const { client } = await cliForNewOrg(server);
  const { key } = await client.keys.create({ name: "feed", role: "viewer", scopes: ["events:read"] });
  const { secret = SECRET, payload } = settings;
  // Inline, the feed gives thin events their data, and never brings an event ahead of its delivery.
  const feed = payload === "thin" ? { url: server.url, key } : undefined;
  const receiver = testReceiver({ secrets: secret, inbox: await newInbox(), mode: "inline", feed });
  const seen = [];
  receiver.on("orders/create", (event, { rawData }) => seen.push({ ...event, rawData }), { test: true });
  const url = await listen(nodeHandler(receiver));
  const webhook = await client.webhooks.create({ url, events: ["orders/create"], secret, ...settings });

  const event = { type: "orders/create", data: jsonText(DATA) };
  expect(await client.webhooks.test(webhook.id, event)).toMatchObject({ status_code: 204 });
  const { id } = await client.events.publish({ ...event, object: ORDER });
  await expect.poll(() => seen.map(({ test }) => test)).toEqual([true, false]);
  return { received: seen[1], published: await client.events.get(id) };
}

test.each([{}, { payload: "thin" }, { batch: { max_events: 10 } }])(
  "a CloudEvent reaches a handler as the standard body does, with %j",
  async (settings) => {
    const { received, published } = await receiveFromServer({ format: "cloudevents", ...settings });
    const { data_text: _, ...event } = published;
    expect(received).toEqual({ ...event, object: ORDER, sequence: 1, test: false, rawData: DATA });
  },
);

test("the svix format reaches the handler of the type in its data, under a secret of Svix's", async () => {
  const { received, published } = await receiveFromServer({ format: "svix", secret: "whsec_plJ3nmyCDGBKInavdOK15jsl" });
  expect(received).toMatchObject({ id: published.id, type: "orders/create", rawData: DATA });
});

test.each(["standard", "compact"])("a test send is known in a template that holds the id, under %s", async (format) => {
  const template = { body: '{"id": "{{ id }}", "type": "{{ type }}", "data": {{ data | json }} }' };
  const { received, published } = await receiveFromServer({ format, template });
  expect(received).toMatchObject({ id: published.id, rawData: DATA });
});
