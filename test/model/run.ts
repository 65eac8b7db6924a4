import { Webhook } from "standardwebhooks";
import { expect } from "vitest";
import { DAY, type Engine, eventually, type Hook, heldReply, LONG_AGO } from "../delivery/engine-support.js";
import type { Received, Reply } from "../support/sink.js";
import { type Attempt, MAX_IN_FLIGHT, Model, SCHEDULE } from "./model.js";

/**
 * Does each thing to the engine and to the model, and compares them. The receiver holds every request until a step
 * answers it, so the model knows at each moment what must be in flight.
 */
export class Run {
  readonly #arrivals: { request: Received; give(reply: Reply): void }[] = [];
  readonly #replies = new Map<Attempt, (reply: Reply) => void>();
  readonly #model: Model;
  #hook!: Hook;
  #secrets: { secret: string; until: number }[] = [];
  #log: any[] = [];
  #moves = 0;

  private constructor(
    private readonly engine: Engine,
    ordering: string,
  ) {
    this.#model = new Model(ordering, () => engine.clock.now());
  }

  static async start(engine: Engine, ordering: string) {
    const run = new Run(engine, ordering);
    const settings = { ordering, max_in_flight: MAX_IN_FLIGHT, retry_schedule: SCHEDULE.map((ms) => `${ms}ms`) };
    run.#hook = await engine.createHook(settings, (request) => {
      const { reply, give } = heldReply();
      run.#arrivals.push({ request, give });
      return reply;
    });
    await run.#hook.patch({ url: run.#hook.sink.url + run.#model.url });
    run.#secrets = [{ secret: run.#hook.secret, until: Number.POSITIVE_INFINITY }];
    return run;
  }

  /** Takes in the attempts that must start now, and compares all that the API shows. */
  async check() {
    const model = this.#model;
    while (model.choices().length > 0) {
      const wanted = model.choices().map((each) => each.delivery.sequence);
      await eventually(() => expect(this.#arrivals, `an attempt at one of ${wanted}`).not.toEqual([]));
      const { request, give } = this.#arrivals.shift()!;
      expect(wanted).toContain(request.body.sequence);
      const attempt = model.choices().find((each) => each.delivery.sequence === request.body.sequence)!;
      model.inFlight.push(attempt);
      this.#replies.set(attempt, give);
      this.#checkRequest(request, attempt);
    }
    const [webhook, log] = await Promise.all([this.#hook.read(), this.#hook.log()]);
    this.#log = log;
    expect(log.map((each) => [each.sequence, each.status, each.attempts.map((one) => one.status_code)])).toEqual(
      model.deliveries.map((each) => [each.sequence, each.status, each.answers]),
    );
    const { status, failures, waiting } = model;
    expect(webhook).toMatchObject({ status, consecutive_failures: failures, backlog: waiting.length });
    const logged = this.engine.server.logs.filter((line) => line.webhook_id === this.#hook.id);
    expect(logged.map((line) => line.notice)).toEqual(model.notices);
    expect(
      this.#arrivals.map(({ request }) => request.body.sequence),
      "attempts that were not due",
    ).toEqual([]);
  }

  #checkRequest({ path, headers, body, text }: Received, { delivery, url }: Attempt) {
    const now = this.engine.clock.now();
    const valid = this.#secrets.filter(({ until }) => until > now);
    expect([path, body.object?.id, Number(headers["x-kb-attempt"]), headers["webhook-signature"]]).toEqual([
      url,
      delivery.object,
      delivery.answers.length + 1,
      valid.map(({ secret }) => new Webhook(secret).sign(body.id, new Date(now), text)).join(" "),
    ]);
  }

  /** The manual leaves open what goes next while an attempt outlives its place across a change of ordering. */
  get #spansOrderings() {
    const { inFlight, waiting, stretch } = this.#model;
    const involved = [...waiting, ...inFlight.map((each) => each.delivery)];
    return inFlight.length > 0 && involved.some((each) => each.stretch !== stretch);
  }

  async publish(objects: (string | undefined)[]) {
    await this.#hook.publish(objects.map((object) => object ?? {}));
    for (const object of objects) this.#model.publish(object);
  }

  async answer(pick: number, status: number) {
    const model = this.#model;
    const attempt = model.inFlight.toSorted((a, b) => a.place - b.place)[pick % model.inFlight.length];
    if (!attempt) return;
    const { delivery } = attempt;
    const { id } = this.#log.find((each) => each.sequence === delivery.sequence);
    this.#replies.get(attempt)!({ status, headers: { "retry-after": "15" } });
    const bounds = model.answer(attempt, status, status === 429 ? 15_000 : 0);
    const shown = await eventually(async () => {
      const read = await this.#hook.api.get(`${this.#hook.path}/deliveries/${id}`);
      expect(read.attempts).toHaveLength(delivery.answers.length);
      return read;
    });
    if (!bounds) return;
    const isOvertaken = model.waiting.some((each) => each.object === delivery.object && each.place < delivery.place);
    if (isOvertaken && attempt.ordering === "per_object") return;
    delivery.dueAt = Date.parse(shown.next_attempt_at);
    expect(delivery.dueAt - this.engine.clock.now()).toBeGreaterThanOrEqual(bounds[0]);
    expect(delivery.dueAt - this.engine.clock.now()).toBeLessThanOrEqual(bounds[1]);
  }

  async outage(failures: number) {
    for (let count = 0; count < failures && this.#model.status === "active"; count++) {
      if (this.#model.inFlight.length === 0) this.wait(this.#model.stretch.ordering === "strict" ? 25_000 : 6000);
      else await this.answer(count, 500);
      await this.check();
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
    const isOutlived = inFlight.some(({ delivery, place }) => !waiting.includes(delivery) || place !== delivery.place);
    if (ordering === stretch.ordering || isOutlived || deliveries.some((each) => each.owed)) return;
    await this.#hook.patch({ ordering });
    this.#model.stretch = { ordering };
  }

  async act(action: "redeliver" | "skip", pick: number) {
    const at = pick % this.#log.length;
    if (this.#log.length === 0 || (action === "skip" && this.#spansOrderings)) return;
    const { status } = await this.#hook.api.request(
      "POST",
      `${this.#hook.path}/deliveries/${this.#log[at].id}/${action}`,
    );
    expect(status).toBe(this.#model[action](this.#model.deliveries[at]!));
  }

  async replay(status: string) {
    await this.#hook.post("replay", { since: LONG_AGO, status });
    this.#model.replay(status);
  }

  async expire() {
    for (const _ of [...this.#model.inFlight]) {
      await this.answer(0, 500);
      await this.check();
    }
    if (this.#model.inFlight.length > 0) return;
    await this.engine.age(31 * DAY);
    this.#model.expire();
  }

  /** The attempts in flight succeed while the server is stopping. */
  async restart() {
    const restarted = this.engine.server.restart();
    await new Promise(setImmediate);
    for (const attempt of this.#model.inFlight) {
      this.#replies.get(attempt)!(204);
      this.#model.answer(attempt, 204);
    }
    await restarted;
  }

  /** With a working receiver, all that is owed gets through. */
  async drain() {
    await this.resume(false);
    await this.check();
    while (this.#model.inFlight.length > 0) {
      await this.answer(0, 204);
      await this.check();
    }
    expect(this.#model.waiting).toEqual([]);
  }

  async end() {
    await this.#hook.api.delete(this.#hook.path);
    this.#hook.sink.answer = () => 204;
    for (const give of [...this.#replies.values(), ...this.#arrivals.map((each) => each.give)]) give(204);
  }
}
