import { createHash, createHmac, randomUUID } from "node:crypto";
import { SignatureV4 } from "@smithy/signature-v4";
import { Webhook } from "standardwebhooks";
import { beforeAll, describe, expect, test } from "vitest";
import { shareEngine } from "../delivery/engine-support.js";
import { programs } from "../support/programs.js";
import { START_MS, startMoto } from "./services.js";
import { ALL_TYPES, destinationSuite, type Inbox, type Message, take } from "./suite.js";

const SQS = { type: "sqs", region: "eu-west-1", access_key_id: "AKIDEXAMPLE", secret_access_key: "aws/secret+key" };
const ACCEPTED = { status: 200, body: '{"MessageId":"1"}' };

const engine = shareEngine("sqlite", ALL_TYPES);

describe.skipIf(!programs.moto)("with moto", () => {
  let moto: Awaited<ReturnType<typeof startMoto>>;
  beforeAll(async () => {
    moto = await startMoto();
    return moto.stop;
  }, START_MS);

  async function openQueue(suffix = ".fifo"): Promise<Inbox> {
    const Attributes = suffix ? { FifoQueue: "true" } : {};
    const { QueueUrl } = await moto.call("CreateQueue", { QueueName: randomUUID() + suffix, Attributes });
    async function collect(): Promise<Message[]> {
      const asked = { QueueUrl, MaxNumberOfMessages: 10, MessageAttributeNames: ["All"] };
      const { Messages = [] } = await moto.call("ReceiveMessage", asked);
      for (const { ReceiptHandle } of Messages) await moto.call("DeleteMessage", { QueueUrl, ReceiptHandle });
      return Messages.map(({ Body, MessageAttributes }) => ({
        text: Body,
        attributes: Object.fromEntries(
          Object.entries<any>(MessageAttributes).map(([name, of]) => [name, of.StringValue]),
        ),
      }));
    }
    const settingsAt = (port) => ({ url: `http://127.0.0.1:${port}${new URL(QueueUrl).pathname}`, destination: SQS });
    return { servicePort: moto.port, secret: SQS.secret_access_key, settingsAt, collect };
  }

  destinationSuite("sqs", openQueue);

  test("a standard queue takes deliveries in no order, and a missing one is named", async () => {
    const queue = await openQueue("");
    const settings = queue.settingsAt(moto.port);
    const hook = await engine.createHook({ ...settings, ordering: "none" });
    await hook.publish(3);
    expect(await take(queue, 3)).toHaveLength(3);
    await hook.patch({ url: `${settings.url}-missing` });
    expect((await hook.post("test")).error).toMatch(
      /^SQS refused the message \(.*(NonExistentQueue|QueueDoesNotExist)/,
    );
  });
});

async function fakeQueue(settings = {}, answer: any = () => ACCEPTED) {
  const hook = await engine.createHook({}, answer);
  await hook.patch({ url: `${hook.sink.url}/123456789012/events.fifo`, destination: SQS, ...settings });
  return hook;
}

test("the request's signature is the one that the AWS SDK makes", async () => {
  const hook = await fakeQueue();
  await hook.publish([{ data: "ąž \uffff" }]);
  const { headers, text, path, body } = await hook.sink.next();
  expect(body.MessageBody).toContain("ąž \\uffff");
  class Sha256 {
    readonly hash;
    constructor(key) {
      this.hash = key ? createHmac("sha256", key) : createHash("sha256");
    }
    update = (bytes) => void this.hash.update(bytes);
    digest = async () => this.hash.digest();
  }
  const credentials = { accessKeyId: SQS.access_key_id, secretAccessKey: SQS.secret_access_key };
  const sdk = new SignatureV4({
    service: "sqs",
    region: SQS.region,
    credentials,
    sha256: Sha256,
    applyChecksum: false,
  });
  const names = /SignedHeaders=([^,]+)/.exec(headers.authorization!)![1]!.split(";");
  expect(names).toEqual(["host", "x-amz-date", "x-amz-target"]);
  const signingDate = new Date(String(headers["x-amz-date"]).replace(/(....)(..)(..T..)(..)/, "$1-$2-$3:$4:"));
  const signed = Object.fromEntries(names.map((name) => [name, headers[name]]));
  const expected = await sdk.sign({ method: "POST", path, headers: signed, body: text }, { signingDate });
  expect(headers.authorization).toBe(expected.headers.authorization);
});

test.each([
  ["strict", [0, 0, 0, 0, 0]],
  ["per_object", [0, 1, 0, 3, 3]],
  ["none", [0, 1, 2, 3, 4]],
])("the group id follows the ordering %s", async (ordering, firstOfGroup) => {
  const hook = await fakeQueue({ ordering });
  await hook.publish(["a", "ž".repeat(200), "a", {}, {}]);
  const groups: string[] = [];
  for (const { body } of await hook.sink.take(5))
    groups[JSON.parse(body.MessageBody).sequence - 1] = body.MessageGroupId;
  expect(groups.map((group) => groups.indexOf(group))).toEqual(firstOfGroup);
  for (const group of groups) expect(group).toMatch(/^\w{1,128}$/);
});

test("what SQS refuses is escaped in a template's body too, before it is signed", async () => {
  const hook = await fakeQueue({ template: { body: '{"text": "{{ data }}"}' } });
  await hook.publish([{ data: "\ufffe\uffff" }]);
  const { MessageBody: text, MessageAttributes: attributes } = (await hook.sink.next()).body;
  expect(text).toBe(String.raw`{"text": "\ufffe\uffff"}`);
  const signedAt = new Date(attributes["webhook-timestamp"].StringValue * 1000);
  expect(attributes["webhook-signature"].StringValue).toBe(
    new Webhook(hook.secret).sign(attributes["webhook-id"].StringValue, signedAt, text),
  );
});

test("a test send is marked, since a bare body cannot say so", async () => {
  const hook = await fakeQueue({ format: "raw" });
  await hook.post("test", { type: "card.paid", data: {} });
  await hook.publish(1);
  const marks = (await hook.sink.take(2)).map(({ body }) => body.MessageAttributes.test?.StringValue);
  expect(marks).toEqual(["true", undefined]);
});

test("retries share a deduplication id, and only an answer from SQS counts as delivered", async () => {
  const answers = [{ status: 200, body: "<html>" }, 410, ACCEPTED];
  const hook = await fakeQueue({}, () => answers.shift());
  await hook.publish(1);
  engine.clock.advanceTo((await hook.failUntil(2)).next_attempt_at);
  const [{ attempts }] = await hook.attempted(3);
  expect(attempts).toMatchObject([
    { ok: false, error: expect.stringMatching(/not from SQS/) },
    { ok: false },
    { ok: true },
  ]);
  expect(new Set(hook.sink.received.map(({ body }) => body.MessageDeduplicationId)).size).toBe(1);
});

test.each([
  [{ batch: { max_events: 10 } }, "batch"],
  [{ headers: { A: "b" } }, "headers"],
  [{ url: "http://127.0.0.1:{port}/1/standard" }, "ordering"],
  [{ url: "http://127.0.0.1:{port}" }, "url"],
  [{ url: "amqp://127.0.0.1:{port}/1/a.fifo", destination: SQS }, "url"],
  [{ url: "http://localhost:{port}/1/a.fifo" }, "destination.secret_access_key"],
  [{ destination: { ...SQS, region: "EU West" } }, "destination.region"],
  [{ destination: { ...SQS, access_key_id: undefined } }, "destination.access_key_id"],
  [{ destination: { ...SQS, exchange: "" } }, "destination.exchange"],
  [{ destination: { type: "kafka" } }, "destination.type"],
])("%j is refused for its %s", async (patch, field) => {
  const hook = await fakeQueue();
  const body = JSON.stringify(patch).replace("{port}", new URL(hook.sink.url).port);
  expect((await hook.api.request("PATCH", hook.path, body)).body).toMatchObject({ status: 422, field });
});

test("a secret that would leave messages unsigned is refused, in a rotation too", async () => {
  const hook = await fakeQueue();
  const secret = "a plain secret of an earlier sender";
  for (const [path, body] of [
    ["/v1/webhooks", { url: (await hook.read()).url, events: ["*"], destination: SQS, secret }],
    [`${hook.path}/rotate-secret`, { secret }],
  ] as const)
    expect((await hook.api.request("POST", path, body)).body).toMatchObject({
      status: 422,
      detail: expect.stringMatching(/a queue's only signature/),
    });
});

test("a viewer learns only the type", async () => {
  const hook = await fakeQueue();
  const { key } = await hook.api.post("/v1/keys", { name: "Support", role: "viewer", scopes: ["events:read"] });
  const { destination, auth, tls } = await hook.api.get(hook.path, { key });
  expect({ destination, auth, tls }).toEqual({ destination: { type: "sqs" }, auth: null, tls: null });
});
