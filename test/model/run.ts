import { Webhook } from "standardwebhooks";
import { expect } from "vitest";
import { DAY, type Engine, eventually, type Hook, heldReply, LONG_AGO } from "../delivery/engine-support.js";
import type { Received, Reply } from "../support/sink.js";
import { type Attempt, type Delivery, MAX_IN_FLIGHT, Model, SCHEDULE } from "./model.js";

export const OBJECTS = ["a", "b", "c", undefined];
const typeOf = (object: string | undefined) => `about.${object ?? "nothing"}`;

/**
 * Does each thing to one webhook and to its model, and compares them. The receiver holds every request until a step
 * answers it, so the model knows at each moment what must be in flight.
 */
export class Run {
  readonly #arrivals: { request: Received; give(reply: Reply): void }[] = [];
  readonly #replies = new Map<Attempt, (reply: Reply) => void>();
  readonly #model: Model;
  /** The runs that share this one's server and clock, itself included. */
  #all: Run[] = [];
  #hook!: Hook;
  #secrets: { secret: string; until: number }[] = [];
  #log: any[] = [];
  #moves = 0;

  private constructor(
    private readonly engine: Engine,
    ordering: string,
    /** The objects whose events it is subscribed to. */
    private readonly objects: (string | undefined)[],
  ) {
    this.#model = new Model(ordering, () => engine.clock.now());
  }

  /** Two webhooks that share most of one org's events, and one in another org. */
  static async start(engine: Engine, setUps: { ordering: string; batch: number | undefined }[]) {
    const [shared, other] = [await engine.createOrg(), await engine.createOrg()];
    const all: Run[] = [];
    for (const [at, { ordering, batch }] of setUps.entries()) {
      const run = new Run(engine, ordering, at === 1 ? OBJECTS.slice(1) : OBJECTS);
      const settings = {
        ...{ ordering, max_in_flight: MAX_IN_FLIGHT, retry_schedule: SCHEDULE.map((ms) => `${ms}ms`) },
        events: run.objects.map(typeOf),
      };
      const hold = (request: Received) => {
        const { reply, give } = heldReply();
        run.#arrivals.push({ request, give });
        return reply;
      };
      run.#hook = await engine.createHook(settings, hold, at < 2 ? shared : other);
      await run.#hook.patch({ url: run.#hook.sink.url + run.#model.url });
      await run.rebatch(batch);
      run.#secrets = [{ secret: run.#hook.secret, until: Number.POSITIVE_INFINITY }];
      run.#all = all;
      all.push(run);
    }
    return all;
  }

  /** Takes in the attempts that must start now, at every webhook. */
  async #takeAttempts() {
    for (const run of this.#all) while (run.#model.choices().length > 0) await run.#takeAttempt();
    const undue = this.#all.map((run) => run.#arrivals.map(({ request }) => request.text));
    expect(undue.flat(), "attempts that were not due").toEqual([]);
  }

  async #takeAttempt() {
    const model = this.#model;
    const sequencesOf = (deliveries: Delivery[]) => deliveries.map((each) => each.sequence);
    await eventually(() =>
      expect(this.#arrivals, `an attempt at one of ${sequencesOf(model.choices())}`).not.toEqual([]),
    );
    const { request, give } = this.#arrivals.shift()!;
    expect(Array.isArray(request.body)).toBe(model.batch !== undefined);
    const taken: Delivery[] = [];
    for (const { sequence, object } of [request.body].flat()) {
      const allowed = taken.length === 0 ? model.choices() : model.companions(taken);
      expect(sequencesOf(allowed), `what may be sent after [${sequencesOf(taken)}]`).toContain(sequence);
      taken.push(allowed.find((each) => each.sequence === sequence)!);
      expect(object?.id).toBe(taken.at(-1)!.object);
    }
    this.#checkRequest(request, taken[0]!);
    this.#replies.set(model.start(taken), give);
  }

  /** Takes in the attempts that must start now, and compares all that the API shows of this webhook. */
  async check() {
    const model = this.#model;
    await this.#takeAttempts();
    const [webhook, log] = await Promise.all([this.#hook.read(), this.#hook.log()]);
    this.#log = log;
    expect(log.map((each) => [each.sequence, each.status, each.attempts.map((one) => one.status_code)])).toEqual(
      model.deliveries.map((each) => [each.sequence, each.status, each.answers]),
    );
    const { status, failures, waiting } = model;
    expect(webhook).toMatchObject({ status, consecutive_failures: failures, backlog: waiting.length });
    const logged = this.engine.server.logs.filter((line) => line.webhook_id === this.#hook.id);
    const unlimited = (types: string[]) => types.filter((type) => !model.isLimited(type));
    expect(unlimited(logged.map((line) => line.notice))).toEqual(unlimited(model.notices.map(({ type }) => type)));
    await this.#takeAttempts();
  }

  #checkRequest({ path, headers, body, text }: Received, first: Delivery) {
    const now = this.engine.clock.now();
    const valid = this.#secrets.filter(({ until }) => until > now);
    const { url, batch } = this.#model;
    const id = headers["webhook-id"] as string;
    expect([path, id, headers["x-kb-attempt"], headers["webhook-signature"]]).toEqual([
      url,
      batch ? expect.stringMatching(/^batch:/) : body.id,
      batch ? undefined : String(first.answers.length + 1),
      valid.map(({ secret }) => new Webhook(secret).sign(id, new Date(now), text)).join(" "),
    ]);
  }

  /** The manual leaves open what goes next while an attempt outlives its place across a change of ordering. */
  get #spansOrderings() {
    const { inFlight, waiting, stretch } = this.#model;
    const involved = [...waiting, ...inFlight.flatMap(({ items }) => items.map((each) => each.delivery))];
    return inFlight.length > 0 && involved.some((each) => each.stretch !== stretch);
  }

  async publish(objects: (string | undefined)[]) {
    await this.#hook.publish(objects.map((id) => ({ type: typeOf(id), object: id && { type: "card", id } })));
    for (const run of this.#all.filter((each) => each.#hook.org === this.#hook.org)) {
      for (const object of objects) if (run.objects.includes(object)) run.#model.publish(object);
    }
  }

  async answer(pick: number, status: number) {
    const model = this.#model;
    const attempt = model.inFlight.toSorted((a, b) => a.items[0].place - b.items[0].place)[
      pick % model.inFlight.length
    ];
    if (!attempt) return;
    const [{ delivery }] = attempt.items;
    const id = await this.#idOf(delivery);
    this.#replies.get(attempt)!({ status, headers: { "retry-after": "15" } });
    const bounds = model.answer(attempt, status, status === 429 ? 15_000 : 0);
    const shown = await eventually(async () => {
      const read = await this.#hook.api.get(`${this.#hook.path}/deliveries/${id}`);
      expect(read.attempts).toHaveLength(delivery.answers.length);
      return read;
    });
    expect(shown.attempts.at(-1).batch_size).toBe(attempt.items.length);
    if (!bounds) return;
    const isOvertaken = model.waiting.some((each) => each.object === delivery.object && each.place < delivery.place);
    if (isOvertaken && attempt.ordering === "per_object") return;
    delivery.dueAt = Date.parse(shown.next_attempt_at);
    expect(delivery.dueAt - this.engine.clock.now()).toBeGreaterThanOrEqual(bounds[0]);
    expect(delivery.dueAt - this.engine.clock.now()).toBeLessThanOrEqual(bounds[1]);
  }

  async #idOf({ sequence }: Delivery) {
    if (!this.#log.some((each) => each.sequence === sequence)) this.#log = await this.#hook.log();
    return this.#log.find((each) => each.sequence === sequence).id;
  }

  async outage(failures: number) {
    for (let count = 0; count < failures && this.#model.status === "active"; count++) {
      if (this.#model.inFlight.length === 0) this.wait(this.#model.stretch.ordering === "strict" ? 25_000 : 6000);
      else await this.answer(count, 500);
      await this.#takeAttempts();
    }
  }

  wait(ms: number) {
    this.engine.clock.advance(ms);
  }

  async pause() {
    await this.#hook.post("pause");
    this.#model.pause();
  }

  async disable() {
    await this.#hook.patch({ active: false });
    this.#model.status = "disabled";
  }

  async resume(skipBacklog: boolean) {
    if (skipBacklog && this.#spansOrderings) return;
    await this.#hook.post("resume", { skip_backlog: skipBacklog });
    this.#model.resume(skipBacklog);
  }

  async rotate(overlapHours: number) {
    const now = this.engine.clock.now();
    const [current, ...earlier] = this.#secrets.filter(({ until }) => until > now);
    const rotation = this.#hook.post("rotate-secret", { overlap_hours: overlapHours });
    if (overlapHours > 0 && earlier.length === 4) return expect(rotation).rejects.toThrow("at most 5 valid secrets");
    const previous =
      overlapHours > 0 ? [{ ...current!, until: now + Math.round(overlapHours * 3_600_000) }, ...earlier] : [];
    this.#secrets = [{ secret: (await rotation).secret, until: Number.POSITIVE_INFINITY }, ...previous];
  }

  async move() {
    this.#model.move(`/${++this.#moves}`);
    await this.#hook.patch({ url: this.#hook.sink.url + this.#model.url });
  }

  async reorder(ordering: string) {
    const { stretch, deliveries, inFlight, waiting } = this.#model;
    const isOutlived = inFlight
      .flatMap(({ items }) => items)
      .some(({ delivery, place }) => !waiting.includes(delivery) || place !== delivery.place);
    if (ordering === stretch.ordering || isOutlived || deliveries.some((each) => each.owed)) return;
    await this.#hook.patch({ ordering });
    this.#model.stretch = { ordering };
  }

  async rebatch(batch: number | undefined) {
    await this.#hook.patch({ batch: batch ? { max_events: batch } : null });
    this.#model.batch = batch;
  }

  async act(action: "redeliver" | "skip", pick: number) {
    const delivery = this.#model.deliveries[pick % this.#model.deliveries.length];
    if (!delivery || (action === "skip" && this.#spansOrderings)) return;
    const path = `${this.#hook.path}/deliveries/${await this.#idOf(delivery)}/${action}`;
    expect((await this.#hook.api.request("POST", path)).status).toBe(this.#model[action](delivery));
  }

  /** Skips a delivery that is in flight, whose answer then comes late. */
  async overtake(pick: number) {
    const sent = this.#model.inFlight.flatMap(({ items }) => items);
    if (sent.length > 0) await this.act("skip", this.#model.deliveries.indexOf(sent[pick % sent.length]!.delivery));
  }

  async replay(status: string) {
    await this.#hook.post("replay", { since: LONG_AGO, status });
    this.#model.replay(status);
  }

  async expire() {
    for (const run of this.#all) {
      for (let count = 0; count < 2 * MAX_IN_FLIGHT && run.#model.inFlight.length > 0; count++) {
        await run.answer(0, 500);
        await run.#takeAttempts();
      }
      if (run.#model.inFlight.length > 0) return;
    }
    await this.engine.age(31 * DAY);
    for (const run of this.#all) run.#model.expire();
  }

  /** The attempts in flight succeed while the server is stopping. */
  async restart() {
    const restarted = this.engine.server.restart();
    await new Promise(setImmediate);
    for (const run of this.#all) {
      for (const attempt of run.#model.inFlight) {
        run.#replies.get(attempt)!(204);
        run.#model.answer(attempt, 204);
      }
    }
    await restarted;
  }

  /** With a working receiver, all that is owed gets through. */
  async drain() {
    await this.resume(false);
    await this.check();
    while (this.#model.inFlight.length > 0) {
      await this.answer(0, 204);
      await this.#takeAttempts();
    }
    await this.check();
    expect(this.#model.waiting).toEqual([]);
  }

  async end() {
    await this.#hook.api.delete(this.#hook.path);
    this.#hook.sink.answer = () => 204;
    for (const give of [...this.#replies.values(), ...this.#arrivals.map((each) => each.give)]) give(204);
  }
}
