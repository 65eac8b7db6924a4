// What the manual promises of one webhook, written with no reference to how the engine does it.

export const SCHEDULE = [10_000, 20_000];
export const MAX_IN_FLIGHT = 3;

export interface Delivery {
  sequence: number;
  object: string | undefined;
  status: string;
  /** The status code of each attempt. */
  answers: number[];
  triesUsed: number;
  /** Its place in the queue, and the stretch of one ordering that it was queued in. */
  place: number;
  stretch: { ordering: string };
  dueAt: number;
  /** Exhausted since the last success. */
  owed: boolean;
}

/** A delivery, and the place that it had when it was sent. */
interface Item {
  delivery: Delivery;
  place: number;
}

/** One request. */
export interface Attempt {
  items: [Item, ...Item[]];
  url: string;
  ordering: string;
  isExtra: boolean;
}

const isWaiting = ({ status }: Delivery) => status === "pending" || status === "retrying";
const isInPlace = ({ delivery, place }: Item) => delivery.place === place;

export class Model {
  deliveries: Delivery[] = [];
  inFlight: Attempt[] = [];
  notices: { type: string; at: number }[] = [];
  status = "active";
  failures = 0;
  url = "/0";
  /** `batch.max_events`, if it is set. */
  batch: number | undefined;
  stretch: Delivery["stretch"];
  #extras: Delivery[] = [];
  #failingSince: number | undefined;
  #probeAt: number | undefined;
  #sequence = 0;
  #place = 0;

  constructor(
    ordering: string,
    private readonly now: () => number,
  ) {
    this.stretch = { ordering };
  }

  get waiting() {
    return this.deliveries.filter(isWaiting).sort((a, b) => a.place - b.place);
  }

  /** The deliveries of which one must now start an attempt. */
  choices(): Delivery[] {
    if (this.inFlight.some((each) => each.isExtra)) return [];
    if (this.#extras[0]) return this.inFlight.length > 0 ? [] : [this.#extras[0]];
    const ordering = this.waiting[0]?.stretch.ordering;
    if (this.status !== "active" || !ordering) return [];
    const probeAt = ordering === "strict" ? undefined : this.#probeAt;
    const isSerial = [ordering, ...this.inFlight.map((each) => each.ordering)].includes("strict");
    if (this.inFlight.length >= (isSerial || probeAt ? 1 : MAX_IN_FLIGHT) || (probeAt ?? 0) > this.now()) return [];
    return this.#free([]);
  }

  /** The deliveries that may follow these in one request. */
  companions(taken: Delivery[]): Delivery[] {
    const isFull = taken.length >= (this.batch ?? 1) || this.#extras.length > 0 || taken[0]!.status === "retrying";
    if (isFull) return [];
    return this.#free(taken).filter(({ status, place }) => status === "pending" && place > taken.at(-1)!.place);
  }

  /** The deliveries that nothing holds up, once those `taken` have gone before them. */
  #free(taken: Delivery[]): Delivery[] {
    const { stretch } = this.waiting[0]!;
    const { ordering } = stretch;
    const line = this.waiting.filter((each) => each.stretch === stretch && !taken.includes(each));
    const queueOf = (each: Delivery) => ({ strict: "all", per_object: each.object, none: each })[ordering];
    const isBusy = (each: Delivery) =>
      this.inFlight.some((sent) =>
        sent.items.some(
          ({ delivery }) => delivery === each || (sent.ordering === ordering && queueOf(delivery) === queueOf(each)),
        ),
      );
    return line
      .filter((each) => line.find((first) => queueOf(first) === queueOf(each)) === each)
      .filter((each) => each.dueAt <= this.now() && !isBusy(each));
  }

  start(deliveries: Delivery[]): Attempt {
    const items = deliveries.map((delivery) => ({ delivery, place: delivery.place })) as Attempt["items"];
    const attempt = {
      items,
      url: this.url,
      ordering: deliveries[0]!.stretch.ordering,
      isExtra: this.#extras.length > 0,
    };
    this.inFlight.push(attempt);
    return attempt;
  }

  publish(object: string | undefined) {
    if (this.status === "disabled") return;
    const delivery = { sequence: ++this.#sequence, object, answers: [] } as unknown as Delivery;
    this.deliveries.push(delivery);
    this.#enqueue(delivery);
  }

  /** Gives the bounds of the pause before the retry, if there is to be one. */
  answer(attempt: Attempt, code: number, retryAfter = 0): [number, number] | undefined {
    const { items, isExtra } = attempt;
    const [first] = items;
    this.inFlight = this.inFlight.filter((each) => each !== attempt);
    if (isExtra) this.#extras.shift();
    for (const { delivery } of items) delivery.answers.push(code);
    if (code < 300) {
      for (const { delivery } of items.filter(isInPlace)) {
        if (delivery.status === "retrying") this.#extras = this.#extras.filter((each) => each !== delivery);
        if (isExtra || isWaiting(delivery)) delivery.status = "succeeded";
      }
      if (this.failures >= 3) this.#notify("webhook.recovered");
      this.#clearFailures();
      for (const each of this.deliveries) each.owed = false;
    } else if (attempt.url !== this.url || (code === 413 && items.length > 1)) return;
    else if (code === 410) this.#stop("disabled");
    else if (!isExtra && isInPlace(first) && isWaiting(first.delivery)) return this.#fail(attempt, retryAfter);
  }

  #fail({ items: [{ delivery }], ordering }: Attempt, retryAfter: number): [number, number] | undefined {
    const isProbe = ordering !== "strict" && this.failures >= 10;
    const pause = isProbe ? (SCHEDULE[delivery.triesUsed] ?? SCHEDULE.at(-1)) : SCHEDULE[delivery.triesUsed++];
    if (++this.failures === 3) this.#notify("webhook.failing");
    Object.assign(delivery, { status: pause ? "retrying" : "exhausted", owed: !pause });
    if (!pause) this.#notify("webhook.delivery_exhausted");

    this.#failingSince ??= this.now();
    const outage = this.now() - this.#failingSince;
    if (this.failures >= 10 && ordering !== "strict" && outage < SCHEDULE[0]! + SCHEDULE[1]!)
      this.#probeAt = this.now() + Math.max(1000, Math.round(outage / 4), retryAfter);
    else if (this.failures >= 10 && this.status === "active") this.#stop("paused");
    return pause ? [Math.max(pause * 0.8, retryAfter), Math.max(pause * 1.2, retryAfter)] : undefined;
  }

  pause() {
    if (this.status === "active") this.status = "paused";
  }

  resume(skipBacklog: boolean) {
    this.status = "active";
    this.#clearFailures();
    for (const each of this.deliveries) {
      if (skipBacklog && isWaiting(each)) each.status = "skipped";
      if (!skipBacklog && each.owed) Object.assign(each, { status: "pending", triesUsed: 0 });
      Object.assign(each, { owed: false, dueAt: 0 });
    }
  }

  move(url: string) {
    this.url = url;
    this.#probeAt &&= this.now();
    for (const each of this.deliveries) each.dueAt = 0;
  }

  /** Each of these two gives the status code of its answer. */
  redeliver(delivery: Delivery) {
    if (delivery.status === "pending") return 409;
    if (!this.#extras.includes(delivery)) this.#extras.push(delivery);
    return 202;
  }

  skip(delivery: Delivery) {
    if (delivery.status === "succeeded") return 409;
    Object.assign(delivery, { status: "skipped", owed: false });
    return 200;
  }

  replay(status: string) {
    for (const each of this.deliveries)
      if (status === "all" ? !isWaiting(each) : each.status === status) this.#enqueue(each);
  }

  /** More than the retention time has passed with no attempt. */
  expire() {
    this.deliveries = this.deliveries.filter(
      (each) => this.status !== "disabled" && (isWaiting(each) || (each.owed && this.status === "paused")),
    );
  }

  #enqueue(delivery: Delivery) {
    const fresh = { status: "pending", triesUsed: 0, dueAt: 0, owed: false };
    Object.assign(delivery, fresh, { place: ++this.#place, stretch: this.stretch });
  }

  #notify(type: string) {
    this.notices.push({ type, at: this.now() });
  }

  /** Whether this kind has passed ten in a minute. Those are held back and merged, which is not modelled. */
  isLimited(type: string) {
    const times = this.notices.filter((each) => each.type === type).map(({ at }) => at);
    return times.some((at, index) => index >= 10 && at - times[index - 10]! <= 61_000);
  }

  #stop(status: string) {
    if (this.status !== status) this.#notify(`webhook.${status}`);
    this.status = status;
  }

  #clearFailures() {
    this.failures = 0;
    this.#failingSince = undefined;
    this.#probeAt = undefined;
  }
}
