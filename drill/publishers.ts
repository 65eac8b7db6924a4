import { setTimeout as sleep } from "node:timers/promises";
import { sampleData } from "../bench/traffic/sample-data.js";
import type { apiAt } from "../test/support/api.js";
import type { Ledger, Stream } from "./ledger.js";

const RETRY_MS = 100;
const BATCH_EVENTS = 10;

export interface PublisherOptions {
  /** Events a second over all streams, if the server keeps up. */
  perSecond?: number;
  eventBytes?: number;
  /** Keys are kept for 24 hours whatever the retention, so a database that must stay flat goes without. */
  withoutKeys?: boolean;
}

export const typeOfStream = (stream: number) => `drill.stream${stream}`;

/** Publishes as a careful application does: it repeats a request, under one Idempotency-Key, until that gets a 202. */
export class Publishers {
  /** Answers of 503 with Retry-After. */
  refused = 0;
  /** Requests whose connection failed. */
  unanswered = 0;
  /** Any other answer but a 202, none of which is ever right. */
  readonly wrongAnswers = new Set<string>();
  #state: "running" | "finishing" | "abandoned" = "running";
  #active = 0;

  constructor(
    private readonly api: ReturnType<typeof apiAt>,
    private readonly ledger: Ledger,
    private readonly options: PublisherOptions,
  ) {}

  get haveFinished(): boolean {
    return this.#active === 0;
  }

  /** Every other stream publishes in batches. */
  start(streams: Stream[]): void {
    const msPerEvent = (1000 * streams.length) / (this.options.perSecond ?? 200);
    streams.forEach((stream, at) => void this.#publishAll(stream, at, at % 2 ? BATCH_EVENTS : 1, msPerEvent));
  }

  /** Each stream ends once its present request is acknowledged. */
  finish(): void {
    this.#state = "finishing";
  }

  abandon(): void {
    this.#state = "abandoned";
  }

  async #publishAll(stream: Stream, number: number, count: number, msPerEvent: number): Promise<void> {
    const fields = sampleData(this.options.eventBytes ?? 500);
    this.#active++;
    while (this.#state === "running") {
      const pace = sleep(msPerEvent * count);
      const events = Array.from({ length: count }, (_, at) => ({
        type: typeOfStream(number),
        data: { n: stream.length + at, ...fields },
      }));
      this.ledger.acknowledge(stream, await this.#publish(events, `${number}-${stream.length}`));
      await pace;
    }
    this.#active--;
  }

  async #publish(events: object[], key: string): Promise<Stream> {
    const [path, body] = events.length === 1 ? ["/v1/events", events[0]] : ["/v1/events/batch", { events }];
    const headers = this.options.withoutKeys ? undefined : { "idempotency-key": key };
    while (this.#state !== "abandoned") {
      const answer = await this.api.request("POST", path, body, { headers }).catch(() => undefined);
      if (answer?.status === 202) return answer.body.data ?? [answer.body];
      if (!answer) this.unanswered++;
      else if (answer.status === 503 && answer.headers.has("retry-after")) this.refused++;
      else this.wrongAnswers.add(answer.text);
      await sleep(RETRY_MS);
    }
    return [];
  }
}
