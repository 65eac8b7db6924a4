import { type Attributes, ROOT_CONTEXT, type Span, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { detectResources, envDetector, resourceFromAttributes } from "@opentelemetry/resources";
import { BasicTracerProvider, BatchSpanProcessor, type SpanExporter } from "@opentelemetry/sdk-trace-base";
import type { OpenDestination, OutgoingDelivery } from "../delivery/destinations/destination.js";
import { formatTraceparent, parseTraceparent } from "../protocol/traceparent.js";
import type { AttemptResult } from "../rules/attempt-result.js";
import type { Log } from "./log.js";

export interface Tracing {
  /** Makes each attempt a span of the trace that its event was published in. */
  tracingAttempts(open: OpenDestination): OpenDestination;
  /** Sends the spans that are left. */
  stop(): Promise<void>;
}

type Protocol = "http/protobuf" | "http/json";

/** The SDK drops spans in silence, so this logs the first failure of each outage. */
async function loadExporter(protocol: Protocol, log: Log): Promise<SpanExporter> {
  const { OTLPTraceExporter } = await (protocol === "http/json"
    ? import("@opentelemetry/exporter-trace-otlp-http")
    : import("@opentelemetry/exporter-trace-otlp-proto"));
  const exporter = new OTLPTraceExporter();
  let isFailing = false;
  return {
    shutdown: () => exporter.shutdown(),
    export: (spans, done) =>
      exporter.export(spans, (result) => {
        if (result.error && !isFailing) log.warn({ reason: result.error.message }, "Spans could not be exported.");
        isFailing = result.error !== undefined;
        done(result);
      }),
  };
}

function describeDelivery({ id, sequence, attempts, event }: OutgoingDelivery): Attributes {
  return {
    "inturn.event.id": event.id,
    "inturn.event.type": event.type,
    "inturn.delivery.id": id,
    "inturn.delivery.sequence": sequence,
    "inturn.attempt.number": attempts + 1,
  };
}

/** An error's text stays out, since a receiver or a template can put a payload into it. */
function end(span: Span, { kind, statusCode }: AttemptResult): void {
  span.setAttributes({ "inturn.attempt.result": kind, "http.response.status_code": statusCode ?? undefined });
  if (kind !== "delivered") span.setStatus({ code: SpanStatusCode.ERROR }).setAttribute("error.type", kind);
  span.end();
}

/** The SDK reads its own variables. It registers nothing globally, so a host application's tracing is left alone. */
export async function startTracing(
  protocol: Protocol,
  { propagateTrace }: { propagateTrace: boolean },
  log: Log,
): Promise<Tracing> {
  const provider = new BasicTracerProvider({
    resource: resourceFromAttributes({ "service.name": "inturn" }).merge(detectResources({ detectors: [envDetector] })),
    spanProcessors: [new BatchSpanProcessor(await loadExporter(protocol, log))],
  });
  const tracer = provider.getTracer("inturn");

  function startSpan(delivery: OutgoingDelivery, shared: Attributes): Span {
    const published = parseTraceparent(delivery.event.traceparent);
    const parent = published ? trace.setSpanContext(ROOT_CONTEXT, { ...published, isRemote: true }) : ROOT_CONTEXT;
    const span = tracer.startSpan("webhook attempt", { kind: SpanKind.CLIENT }, parent);
    return span.isRecording() ? span.setAttributes({ ...shared, ...describeDelivery(delivery) }) : span;
  }

  return {
    // A failure has been logged by the exporter.
    stop: () => provider.shutdown().catch(() => {}),
    tracingAttempts: (open) => (config) => {
      const destination = open(config);
      const webhook = {
        "inturn.org": config.org,
        "inturn.webhook.id": config.publicId,
        "server.address": new URL(config.settings.url).hostname,
      };
      return {
        async send(attempt) {
          const { deliveries } = attempt;
          const shared = deliveries.length > 1 ? { ...webhook, "inturn.batch.size": deliveries.length } : webhook;
          const first = startSpan(deliveries[0], shared);
          // A batch is a span in the trace of each of its events.
          const spans = new Map([[deliveries[0].event.traceparent ?? null, first]]);
          for (const delivery of deliveries) {
            const { traceparent } = delivery.event;
            if (traceparent && !spans.has(traceparent)) spans.set(traceparent, startSpan(delivery, shared));
          }
          const result = await destination.send(
            propagateTrace ? { ...attempt, traceparent: formatTraceparent(first.spanContext()) } : attempt,
          );
          for (const span of spans.values()) end(span, result);
          return result;
        },
      };
    },
  };
}
