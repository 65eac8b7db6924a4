import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Clock } from "../delivery/clock.js";
import { ATTENTIONS } from "../protocol/api/deliveries.js";
import type { QueuedDelivery } from "../store/deliveries/read-queue.js";
import type { FinishedAttempt } from "../store/deliveries/record.js";
import type { Store } from "../store/store.js";
import { residentBytes } from "./resident-memory.js";

const STATUSES = ["active", "paused", "disabled"] as const;
const OUTCOMES = ["success", "http_error", "no_answer"] as const;
const SECONDS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

/** Prometheus metrics. No label names an org or a webhook, so their number stays the same however many there are. */
export class Metrics {
  readonly #registry = new Registry();
  readonly #attemptsBy = { success: 0, http_error: 0, no_answer: 0 };
  readonly #published = new Counter(this.#named("events_published_total", "Events that this server stored."));
  readonly #attempts = new Counter({
    ...this.#named("attempts_total", "Attempts that this server made."),
    labelNames: ["outcome"],
  });
  readonly #notices = new Counter({
    ...this.#named("notices_total", "Notices that this server raised."),
    labelNames: ["type"],
  });
  readonly #errors = new Counter(
    this.#named("own_errors_total", "Trouble of Inturn's own: the database, sockets, the proxy."),
  );
  readonly #duration = this.#histogram("attempt_duration_seconds", "How long receivers took to answer.", SECONDS);
  readonly #latency = this.#histogram("delivery_latency_seconds", "From publish to the start of the first attempt.", [
    ...SECONDS,
    60,
    600,
    3600,
  ]);
  readonly #backlog = this.#gaugeBy("status", "backlog", "Waiting deliveries, by the status of their webhook.");
  readonly #oldest = this.#gaugeBy(
    "status",
    "oldest_waiting_seconds",
    "Age of the oldest delivery at the head of a queue.",
  );
  readonly #webhooks = this.#gaugeBy("status", "webhooks", "Webhooks by status.");
  readonly #failing = new Gauge(this.#named("webhooks_failing", "Webhooks whose latest attempt failed."));
  readonly #webhooksByAttention = this.#gaugeBy("attention", "webhooks_by_attention", "Webhooks by their health.");
  readonly #backlogByAttention = this.#gaugeBy(
    "attention",
    "backlog_by_attention",
    "Waiting deliveries, by their webhook's health.",
  );
  readonly #exhausted = new Gauge(this.#named("exhausted_deliveries", "Deliveries that have used up their attempts."));
  readonly #lag = new Gauge(
    this.#named("lag_seconds", "The longest that a healthy webhook's due work has stood still."),
  );
  readonly #outbox = new Gauge(this.#named("outbox_events", "SQL publishes that are committed, but not yet taken in."));
  readonly #rejected = new Gauge(this.#named("rejected_events", "SQL publishes that were refused after their commit."));
  readonly #memory = new Gauge({
    name: "process_resident_memory_bytes",
    help: "Resident memory.",
    registers: [this.#registry],
  });

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
  ) {}

  get contentType(): string {
    return this.#registry.contentType;
  }

  countPublished(count: number): void {
    this.#published.inc(count);
  }

  countNotice(type: string): void {
    this.#notices.inc({ type });
  }

  countError(): void {
    this.#errors.inc();
  }

  countAttempt({ result, at }: FinishedAttempt, deliveries: readonly QueuedDelivery[]): void {
    const { kind, statusCode, durationMs } = result;
    // Plain numbers until the scrape, since a labelled counter hashes its labels at each step.
    this.#attemptsBy[kind === "delivered" ? "success" : statusCode === null ? "no_answer" : "http_error"]++;
    this.#duration.observe(durationMs / 1000);
    for (const { attempts, event } of deliveries)
      if (attempts === 0) this.#latency.observe(Math.max(0, at / 1000 - event.createdAt / 1e6));
  }

  async render(): Promise<string> {
    const { groups, lagMs, outboxEvents, rejectedEvents } = await this.store.run("readGauges");
    const sum = (field: "webhooks" | "failing" | "backlog" | "exhausted", among = groups) =>
      among.reduce((total, group) => total + group[field], 0);
    const now = this.clock.now() * 1000;
    for (const status of STATUSES) {
      const own = groups.filter((group) => group.status === status);
      this.#webhooks.set({ status }, sum("webhooks", own));
      this.#backlog.set({ status }, sum("backlog", own));
      this.#oldest.set({ status }, (now - Math.min(now, ...own.map(({ oldest }) => oldest ?? now))) / 1e6);
    }
    for (const attention of [...ATTENTIONS, "none"]) {
      const own = groups.filter((group) => (group.attention ?? "none") === attention);
      this.#webhooksByAttention.set({ attention }, sum("webhooks", own));
      this.#backlogByAttention.set({ attention }, sum("backlog", own));
    }
    this.#failing.set(sum("failing"));
    this.#exhausted.set(sum("exhausted"));
    this.#lag.set(lagMs / 1000);
    this.#outbox.set(outboxEvents);
    this.#rejected.set(rejectedEvents);
    this.#memory.set(residentBytes());
    this.#attempts.reset();
    for (const outcome of OUTCOMES) this.#attempts.inc({ outcome }, this.#attemptsBy[outcome]);
    return this.#registry.metrics();
  }

  #named(name: string, help: string) {
    return { name: `inturn_${name}`, help, registers: [this.#registry] };
  }

  #histogram(name: string, help: string, buckets: number[]) {
    return new Histogram({ ...this.#named(name, help), buckets });
  }

  #gaugeBy(label: string, name: string, help: string) {
    return new Gauge({ ...this.#named(name, help), labelNames: [label] });
  }
}
