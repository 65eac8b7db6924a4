import { randomUUID } from "node:crypto";
import { connect, createServer } from "node:net";
import { beforeAll, describe, expect, test } from "vitest";
import { eventually, MINUTE, range, shareEngine } from "../delivery/engine-support.js";
import { listen } from "../delivery/transport-support.js";
import { type Authority, createAuthority } from "../support/certificates.js";
import { programs } from "../support/programs.js";
import { BROKER_PASSWORD, START_MS, startGate, startRabbit } from "./services.js";
import { ALL_TYPES, destinationSuite, type Inbox, type Message, sequencesOf, take } from "./suite.js";

const LOGIN = `hooks:${encodeURIComponent(BROKER_PASSWORD)}`;
/** The frame that ends a broker's handshake. */
const OPEN_OK = Buffer.from([1, 0, 0, 0, 0, 0, 5, 0, 10, 0, 41, 0, 0xce]);

describe.skipIf(!programs.RabbitMQ || !programs.OpenSSL)("with RabbitMQ", () => {
  let authority: Authority;
  let rabbit: Awaited<ReturnType<typeof startRabbit>>;
  beforeAll(async () => {
    authority = createAuthority();
    rabbit = await startRabbit(authority);
    return () => rabbit.stop().finally(authority.remove);
  }, START_MS);
  const engine = shareEngine("sqlite", ALL_TYPES);

  async function openQueue(pattern = "#", options = {}): Promise<Inbox> {
    const name = randomUUID();
    await rabbit.channel.assertExchange(name, "topic", { durable: true });
    await rabbit.channel.assertQueue(name, { durable: true, ...options });
    await rabbit.channel.bindQueue(name, name, pattern);
    async function collect(): Promise<Message[]> {
      const got = await rabbit.channel.get(name, { noAck: true });
      return got
        ? [{ ...got, text: got.content.toString(), attributes: got.properties.headers }, ...(await collect())]
        : [];
    }
    const settingsAt = (port) => ({
      url: `amqp://${LOGIN}@127.0.0.1:${port}`,
      destination: { type: "amqp", exchange: name },
    });
    return { servicePort: rabbit.port, secret: BROKER_PASSWORD, settingsAt, collect };
  }

  destinationSuite("amqp", openQueue);

  test("a message is persistent, routed by its type, and fails alone if no queue takes it", async () => {
    const queue = await openQueue("card.*");
    const gate = await startGate(rabbit.port);
    const settings = queue.settingsAt(gate.port);
    const hook = await engine.createHook({ ...settings, ordering: "none" });
    const large = "x".repeat(900_000);
    const [event] = await hook.publish([
      { type: "card.paid" },
      { type: "other", data: large },
      { type: "card.lost", data: large },
    ]);
    const unrouted = { status: "retrying", attempts: [{ error: expect.stringMatching(/no queue for the message/) }] };
    expect(await hook.attempted(3)).toMatchObject([{ status: "succeeded" }, unrouted, { status: "succeeded" }]);
    expect((await take(queue, 2))[0]).toMatchObject({
      fields: { routingKey: "card.paid" },
      properties: { deliveryMode: 2, messageId: event.id, type: "card.paid", contentType: "application/json" },
    });
    await hook.patch({ destination: { ...(settings.destination as object), routing_key: "card.any" } });
    expect(await take(queue, 1)).toMatchObject([{ fields: { routingKey: "card.any" }, attributes: { type: "other" } }]);

    expect(gate.sockets).toHaveLength(1);
    await (await engine.createHook(settings, undefined, hook.org)).post("test");
    expect(gate.sockets).toHaveLength(2);
  });

  test.each([
    ["a wrong password", (url) => ({ url: url.replace(LOGIN, "hooks:wrong") }), /Login was refused/],
    ["an unknown virtual host", (url) => ({ url: `${url}/nowhere` }), /virtual host/],
    ["an unknown exchange", () => ({ destination: { type: "amqp", exchange: "none" } }), /no exchange 'none'/],
    ["a full queue", () => ({}), /did not take the message/],
  ])("%s is explained", async (_name, change, words) => {
    const queue = await openQueue("#", { maxLength: 0, overflow: "reject-publish" });
    const settings = queue.settingsAt(rabbit.port);
    const hook = await engine.createHook({ ...settings, ...change(settings.url) });
    expect((await hook.post("test")).error).toMatch(words);
  });

  test("amqps verifies the broker, and shows the webhook's certificate", async () => {
    const settings = { ...(await openQueue()).settingsAt(0), url: `amqps://${LOGIN}@LocalHost:${rabbit.tlsPort}/%2F` };
    const testWith = async (tls) => (await engine.createHook({ ...settings, tls })).post("test");
    expect(await testWith({ ...authority.client, ca: authority.ca })).toMatchObject({ ok: true, status_code: null });
    expect((await testWith({ ca: authority.ca })).error).toMatch(/wants a client certificate/);
    expect((await testWith(null)).error).toMatch(/not from a trusted authority/);
  });

  const bodyFrame = Buffer.concat([Buffer.from([3, 0, 1, 1, 0, 0, 0]), Buffer.alloc(2_000_000)]);
  test.each([
    ["a broken frame", Buffer.from([9, 0, 0, 0, 0, 0, 0, 0]), /not valid AMQP/],
    ["a frame for no channel", Buffer.from([3, 0, 7, 0, 0, 0, 0, 0xce]), /not valid AMQP/],
    ["a flood", bodyFrame, /far more than/],
  ])("%s right behind the handshake fails the attempt, and nothing else", async (_name, extra, words) => {
    const tampering = createServer((socket) => {
      const broker = connect(rabbit.port, "127.0.0.1").on("error", () => {});
      socket.on("close", () => broker.destroy()).pipe(broker);
      broker.on("data", (bytes) => socket.write(bytes.equals(OPEN_OK) ? Buffer.concat([bytes, extra]) : bytes));
    });
    const hook = await engine.createHook((await openQueue()).settingsAt((await listen(tampering)).port));
    expect((await hook.post("test")).error).toMatch(words);
  });

  test("a port that speaks HTTP is named", async () => {
    const { port } = await listen(createServer((socket) => socket.end("HTTP/1.1 400 Bad Request\r\n\r\n")));
    const hook = await engine.createHook((await openQueue()).settingsAt(port));
    expect((await hook.post("test")).error).toMatch(/does not speak AMQP/);
  });

  test("a broker that is killed mid-stream loses nothing, and first arrivals keep their order", {
    timeout: START_MS,
  }, async () => {
    const queue = await openQueue();
    const hook = await engine.createHook({ ...queue.settingsAt(rabbit.port), retry_schedule: "1m,1m,1m" });
    await hook.publish(600);
    await eventually(async () => expect((await hook.read()).backlog).toBeLessThan(590));
    await rabbit.kill();
    expect((await hook.until({ consecutive_failures: 1 })).backlog).toBeGreaterThan(0);
    await rabbit.launch();
    engine.clock.advance(2 * MINUTE);
    await hook.until({ backlog: 0 });
    const sequences = sequencesOf(await queue.collect());
    expect([...new Set(sequences)]).toEqual(range(600));
    expect(sequences.length).toBeLessThanOrEqual(601);
  });
});

describe("with a broker that only shakes hands", () => {
  const engine = shareEngine("sqlite", ALL_TYPES);
  const frame = (type, channel, ...bytes) => Buffer.from([type, 0, channel, 0, 0, 0, bytes.length, ...bytes, 0xce]);
  const method = (channel, group, id, ...fields) => frame(1, channel, 0, group, 0, id, ...fields);
  const zeros = (count) => Array(count).fill(0);
  /** What each step of a client holds, and its answer: start, tune, open-ok, the channel's open-ok, and select-ok. */
  const HANDSHAKE = [
    ["AMQP", method(0, 10, 10, 0, 9, ...zeros(7), 5, ...Buffer.from("PLAIN"), ...zeros(4))],
    [[0, 10, 0, 11], method(0, 10, 30, ...zeros(8))],
    [[0, 10, 0, 40], OPEN_OK],
    [[0, 20, 0, 10], method(1, 20, 11, ...zeros(4))],
    [[0, 85, 0, 10], method(1, 85, 11)],
  ];

  test("returns of messages that were never sent end the connection", async () => {
    const returned = [method(1, 60, 50, ...zeros(5)), frame(2, 1, 0, 60, ...zeros(12))];
    const burst = Buffer.concat(Array(200).fill(returned).flat());
    const broker = createServer((socket) => {
      const steps = [...HANDSHAKE];
      socket.on("error", () => {});
      socket.on("data", (bytes) => {
        if (steps[0] && bytes.includes(Buffer.from(steps[0][0]))) socket.write(steps.shift()[1]);
        if (!bytes.includes(Buffer.from([0, 60, 0, 40]))) return;
        const timer = setInterval(() => socket.write(burst), 2);
        socket.on("close", () => clearInterval(timer));
      });
    });
    const url = `amqp://127.0.0.1:${(await listen(broker)).port}`;
    const hook = await engine.createHook({ url, destination: { type: "amqp", exchange: "" } });
    expect((await hook.post("test")).error).toMatch(/far more than/);
  });
});
