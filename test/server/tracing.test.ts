import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { createClient, publish } from "#dist/client/index";
import { parseTraceparent } from "#dist/protocol/traceparent";
import { createDatabase } from "../support/postgres.js";
import { startServerProcess } from "../support/server-process.js";
import { startSink } from "../support/sink.js";
import { STORES } from "../support/test-server.js";

const [TRACE, PARENT] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"];
const traceparent = `00-${TRACE}-${PARENT}-01`;

/** An OTLP listener over HTTP. */
async function startCollector() {
  const exports: { path: string; type: string; body: Buffer }[] = [];
  const server = createServer(async (request, response) => {
    exports.push({ path: request.url, type: request.headers["content-type"], body: await buffer(request) });
    response.end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { endpoint: `http://127.0.0.1:${server.address().port}`, exports };
}

async function start(env: Record<string, string | undefined>) {
  const server = await startServerProcess(env);
  onTestFinished(server.stop);
  return { server, client: createClient({ url: server.url, apiKey: server.key }) };
}

test.each(STORES)("on %s, each attempt is a span of its publish's trace, also after a restart", async (store) => {
  const collector = await startCollector();
  const { server, client } = await start({
    INTURN_DATABASE_URL: store === "postgres" ? await createDatabase() : undefined,
    INTURN_PROPAGATE_TRACE: "true",
    OTEL_EXPORTER_OTLP_ENDPOINT: collector.endpoint,
    OTEL_EXPORTER_OTLP_PROTOCOL: "http/json",
    OTEL_SERVICE_NAME: "hooks",
  });
  const sink = await startSink(({ text }) => ({ status: 500, body: text }));
  const { id, secret } = await client.webhooks.create({ url: `${sink.url}/path-token`, events: ["*"] });
  const event = await client.events.publish({ type: "a", data: "payload-marker" }, { traceparent });
  await sink.next();
  await server.kill("SIGTERM");
  await server.restart();
  sink.answer = () => 204;
  await client.webhooks.resume(id);
  await sink.next();
  await server.kill("SIGTERM");

  const sent = collector.exports.flatMap(({ body }) => JSON.parse(String(body)).resourceSpans);
  const valuesOf = ({ attributes }) =>
    Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));
  const spans = sent.flatMap(({ scopeSpans }) => scopeSpans[0].spans);
  expect(valuesOf(sent[0].resource)["service.name"]).toBe("hooks");
  expect(spans).toMatchObject([2, 0].map((code) => ({ traceId: TRACE, parentSpanId: PARENT, status: { code } })));
  const about = { "inturn.org": "default", "inturn.webhook.id": id, "inturn.event.id": event.id };
  expect(spans.map(valuesOf)).toMatchObject([
    { ...about, "inturn.attempt.number": 1, "http.response.status_code": 500 },
    { ...about, "inturn.attempt.number": 2, "http.response.status_code": 204 },
  ]);
  expect(sink.received.map(({ headers }) => headers.traceparent)).toEqual(
    spans.map((span) => `00-${TRACE}-${span.spanId}-01`),
  );
  for (const hidden of ["payload-marker", "path-token", secret]) expect(JSON.stringify(sent)).not.toContain(hidden);
});

test("by default spans go as protobuf, a batch is in each trace, and receivers get no header", async () => {
  const collector = await startCollector();
  const { server, client } = await start({ OTEL_EXPORTER_OTLP_ENDPOINT: collector.endpoint });
  const sink = await startSink();
  const { id } = await client.webhooks.create({ url: sink.url, events: ["*"], batch: { max_events: 10 } });
  await client.webhooks.pause(id);
  const traces = [TRACE, "ab".repeat(16)];
  for (const trace of traces)
    await client.events.publishBatch([{ type: "a", data: 1 }], { traceparent: `00-${trace}-${PARENT}-01` });
  await client.webhooks.resume(id);
  const { headers, body } = await sink.next();
  expect([headers.traceparent, body.length]).toEqual([undefined, 2]);
  await server.kill("SIGTERM");
  expect(collector.exports).toMatchObject([{ path: "/v1/traces", type: "application/x-protobuf" }]);
  for (const trace of traces) expect(collector.exports[0].body.toString("hex")).toContain(trace);
});

test("without an exporter, propagation passes the publish's header on, and ignores a malformed one", async () => {
  const { client } = await start({ INTURN_PROPAGATE_TRACE: "true" });
  const sink = await startSink();
  await client.webhooks.create({ url: sink.url, events: ["*"] });
  for (const value of [traceparent, "nonsense"])
    await client.events.publish({ type: "a", data: 1 }, { traceparent: value });
  expect((await sink.take(2)).map(({ headers }) => headers.traceparent)).toEqual([traceparent, undefined]);
});

test.runIf(STORES.includes("postgres"))("a publish in a transaction keeps its trace", async () => {
  const databaseUrl = await createDatabase();
  const { client } = await start({ INTURN_DATABASE_URL: databaseUrl, INTURN_PROPAGATE_TRACE: "true" });
  const sink = await startSink();
  await client.webhooks.create({ url: sink.url, events: ["*"] });
  const transaction = new pg.Client(databaseUrl);
  await transaction.connect();
  for (const options of [{ traceparent }, {}]) {
    await transaction.query("begin");
    await publish({ type: "a", data: 1 }, { transaction, ...options });
    await transaction.query("commit");
  }
  await transaction.end();
  expect((await sink.take(2)).map(({ headers }) => headers.traceparent)).toEqual([traceparent, undefined]);
});

test("a protocol that is not built in stops the start", async () => {
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: (await startCollector()).endpoint, OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" };
  await expect(startServerProcess(env)).rejects.toThrow(/OTEL_EXPORTER_OTLP_PROTOCOL must be/);
});

test("traceparent is read as the standard says", () => {
  expect(parseTraceparent(`01-${TRACE}-${PARENT}-03-more`)).toEqual({ traceId: TRACE, spanId: PARENT, traceFlags: 3 });
  const bad = [
    `${traceparent}-more`,
    `ff${traceparent.slice(2)}`,
    `00-${"0".repeat(32)}-${PARENT}-01`,
    traceparent.toUpperCase(),
  ];
  expect(bad.map(parseTraceparent)).toEqual(bad.map(() => undefined));
});
