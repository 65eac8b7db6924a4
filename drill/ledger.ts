export interface Stamp {
  id: string;
  created_at: string;
}

export interface Arrival extends Stamp {
  sequence: number;
  data: { n: number };
}

/** One publisher's events. Event `n` is sent once event `n - 1` is acknowledged, so their order is known. */
export type Stream = Stamp[];

interface Webhook {
  stream: Stream;
  firstArrivals: Stamp[];
  previous: number;
  rewinds: number;
  asksForRepeats: boolean;
}

/** What publishers were promised, beside what receivers got. It takes nothing from the server's own records. */
export class Ledger {
  acknowledged = 0;
  delivered = 0;
  repeated = 0;
  outOfOrder = 0;
  /** The most deliveries that a webhook went back by at once. */
  longestRewind = 0;
  /** The times that the server lost what it had not recorded. Each excuses one rewind per webhook. */
  crashes = 0;
  /** A crash may repeat this many deliveries to a webhook. */
  mostRepeatsPerCrash = 100;
  readonly #webhooks: Webhook[] = [];

  /** Gives the number of a new webhook that is due all of the stream. */
  addWebhook(stream: Stream, asksForRepeats = false): number {
    return this.#webhooks.push({ stream, firstArrivals: [], previous: -1, rewinds: 0, asksForRepeats }) - 1;
  }

  acknowledge(stream: Stream, stamps: Stamp[]): void {
    stream.push(...stamps);
    this.acknowledged += stamps.length;
  }

  receive(webhookNumber: number, { id, created_at, sequence, data: { n } }: Arrival): void {
    const webhook = this.#webhooks[webhookNumber] as Webhook;
    const { firstArrivals, previous } = webhook;
    webhook.previous = n;
    if (firstArrivals[n]) {
      if (webhook.asksForRepeats) return;
      this.repeated++;
      if (n <= previous) webhook.rewinds++;
      this.longestRewind = Math.max(this.longestRewind, firstArrivals.length - n);
      if (n > previous + 1 || sequence !== n + 1) this.outOfOrder++;
      return;
    }
    const latest = firstArrivals.at(-1);
    const isLater = !latest || (id > latest.id && created_at > latest.created_at);
    if (n < firstArrivals.length || sequence !== n + 1 || !isLater) this.outOfOrder++;
    firstArrivals[n] = { id, created_at };
    this.delivered++;
  }

  /** Deliveries of acknowledged events that have not arrived with the id and time that were acknowledged. */
  get lost(): number {
    let lost = 0;
    for (const { stream, firstArrivals } of this.#webhooks) {
      lost += stream.filter(({ id, created_at }, n) => {
        return firstArrivals[n]?.id !== id || firstArrivals[n]?.created_at !== created_at;
      }).length;
    }
    return lost;
  }

  get isDrained(): boolean {
    return this.#webhooks.every(({ stream, firstArrivals }) => firstArrivals.length >= stream.length);
  }

  faults(): string[] {
    const { lost, outOfOrder, longestRewind, crashes } = this;
    const rewinds = Math.max(0, ...this.#webhooks.map((webhook) => webhook.rewinds));
    return [
      lost > 0 && `${lost} deliveries were lost.`,
      outOfOrder > 0 && `${outOfOrder} deliveries came out of order.`,
      longestRewind > this.mostRepeatsPerCrash && `One crash repeated ${longestRewind} deliveries to a webhook.`,
      rewinds > crashes && `A webhook got repeats ${rewinds} times in ${crashes} crashes.`,
    ].filter((fault) => fault !== false);
  }
}
