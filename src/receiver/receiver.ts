import { type Answer, accepted, classify, Refusal, refused } from "./answers.js";
import type { Reconciled } from "./feed/catch-up.js";
import { Feed } from "./feed/feed.js";
import { runAttempt } from "./handling/attempt.js";
import type { Handling } from "./handling/attempt-stored.js";
import type { Tally } from "./handling/claim-handler.js";
import {
  type EventFor,
  type Handler,
  type HandlerOptions,
  Handlers,
  isUnroutable,
  NO_TYPE,
  readPatterns,
} from "./handling/handlers.js";
import { type DeadLetter, readDeadLetters } from "./inbox/dead-letters.js";
import { type Inbox, openInbox } from "./inbox/inbox.js";
import type { SqliteTransaction } from "./inbox/types.js";
import { InboxRunner } from "./inbox-runner.js";
import { describeError } from "./logger.js";
import { type Mode, type ReceiverOptions, readOptions } from "./options.js";
import { type Delivery, readDeliveries } from "./read-delivery.js";
import type { RawBody } from "./verify/body.js";
import { invalidOption } from "./verify/errors.js";
import type { HeaderSource } from "./verify/headers.js";

/** Beyond the handlers' own time: fetching a thin event's data, and committing. */
const CLAIM_MARGIN_MS = 60_000;
/** Anyone can send bad requests, and they must not fill the log. */
const LOG_SAME_REFUSAL_EVERY_MS = 10_000;

type Patterns<Pattern> = Pattern | readonly Pattern[];

/** `Events` maps each event type to the type of its `data`. */
export class Receiver<Events = Record<never, never>, Db = SqliteTransaction> {
  /** Undefined if the options left it to the default. */
  readonly chosenMode: Mode | undefined;
  readonly maxBodyBytes: number;
  private readonly handling: Handling<Db>;
  private readonly closing = new AbortController();
  private readonly requests = new Set<Promise<unknown>>();
  private readonly refusalLoggedAt = new Map<string, number>();
  private opening: Promise<Inbox<Db>> | undefined;
  private runner: InboxRunner<Db> | undefined;
  private started = false;
  private closed: Promise<void> | undefined;

  constructor(options: ReceiverOptions) {
    const settings = readOptions(options);
    this.handling = { settings, handlers: new Handlers(), feed: settings.feed && new Feed(settings.feed) };
    this.chosenMode = options.mode;
    this.maxBodyBytes = settings.maxBodyBytes;
  }

  /** Sees every matching event once. */
  on<P extends string>(patterns: Patterns<P>, handler: Handler<EventFor<Events, P>, Db>, options?: HandlerOptions) {
    return this.register(patterns, handler, false, options);
  }

  /** Skips an event that is older than the state already applied for its object. */
  onLatest<P extends string>(
    patterns: Patterns<P>,
    handler: Handler<EventFor<Events, P>, Db>,
    options?: HandlerOptions,
  ) {
    this.inboxLocation("onLatest");
    return this.register(patterns, handler, true, options);
  }

  /** Opens the inbox and begins on what it holds. The first request does so too. */
  async start(): Promise<void> {
    this.fixHandlers();
    if (this.handling.settings.inbox !== undefined) await this.run("start");
  }

  /** Takes one request, for frameworks without an adapter. Never throws. */
  async receive(body: RawBody, headers: HeaderSource): Promise<Answer> {
    const request = this.accept(body, headers).then(accepted, (error) => this.refuse(error));
    this.requests.add(request);
    const answer = await request;
    this.requests.delete(request);
    return answer;
  }

  /** Logs why a request was not taken, and gives its answer. */
  refuse(error: unknown): Answer {
    const problem = classify(error);
    const now = performance.now();
    if (now - (this.refusalLoggedAt.get(problem.code) ?? Number.NEGATIVE_INFINITY) > LOG_SAME_REFUSAL_EVERY_MS) {
      this.refusalLoggedAt.set(problem.code, now);
      const reason = problem.cause === undefined ? problem.detail : describeError(problem.cause);
      const level = problem.status < 500 ? "warn" : "error";
      this.handling.settings.logger[level](`Answered ${problem.status} ${problem.code}: ${reason}`);
    }
    return refused(problem);
  }

  /** Handles all that is due in the inbox. */
  async drain(): Promise<Tally> {
    return (await this.run("drain")).drain();
  }

  /** Stores what the feed has and the inbox lacks. */
  async reconcile(): Promise<Reconciled> {
    return (await this.run("reconcile")).reconcile();
  }

  /** The events whose attempts are used up, in order of arrival. */
  async *deadLetters(): AsyncGenerator<DeadLetter> {
    yield* readDeadLetters(await this.open("deadLetters"));
  }

  /** Gives the dead letter with this id, or each one, a fresh schedule. Counts them. */
  async retryDeadLetters(id?: string): Promise<number> {
    const count = await (await this.open("retryDeadLetters")).retry(id);
    this.runner?.wake();
    return count;
  }

  /** Refuses new deliveries, waits for the requests and handlers in progress, and closes the inbox. */
  close(): Promise<void> {
    this.closing.abort(new Refusal("closing"));
    this.closed ??= Promise.all(this.requests).then(async () => {
      const inbox = await this.opening?.catch(() => undefined);
      await this.runner?.stopped();
      await inbox?.driver.close();
    });
    return this.closed;
  }

  private register(
    patterns: Patterns<string>,
    handler: Handler<never, Db>,
    latestOnly: boolean,
    options?: HandlerOptions,
  ) {
    if (this.started) {
      throw invalidOption("Add all handlers before the receiver starts: a late one would miss events.");
    }
    const handle = handler as Handler<unknown, Db>;
    this.handling.handlers.add({ patterns: readPatterns(patterns), handle, latestOnly, test: options?.test ?? false });
    return this;
  }

  private fixHandlers(): void {
    this.started ||= this.handling.handlers.patterns().length > 0;
    if (!this.started) throw invalidOption("The receiver has no handlers. Call on() before it starts.");
  }

  private async accept(body: RawBody, headers: HeaderSource): Promise<void> {
    const { settings } = this.handling;
    this.closing.signal.throwIfAborted();
    const deliveries = await readDeliveries(body, headers, settings);
    this.fixHandlers();
    if (settings.inbox === undefined) {
      for (const delivery of deliveries) await this.handleWithoutInbox(delivery);
      return;
    }
    const runner =
      this.runner ??
      (await this.run("receive").catch((error) => {
        throw new Refusal("inbox_unavailable", error);
      }));
    return runner.accept(deliveries);
  }

  private async handleWithoutInbox(delivery: Delivery): Promise<void> {
    const { feed, settings } = this.handling;
    const handlers = this.handling.handlers.matching(delivery.facts.event);
    if (isUnroutable(delivery.facts.event, handlers)) throw new Refusal("handler_failed", new Error(NO_TYPE));
    const timeoutMs = settings.handlerTimeoutMs;
    const { failure } = await runAttempt({ ...delivery, number: 1, handlers, feed, timeoutMs, hasInbox: false });
    if (!failure) return;
    settings.logger.error(`Event ${delivery.facts.event.id} failed: ${describeError(failure.error)}`);
    throw new Refusal("handler_failed");
  }

  private async run(caller: string): Promise<InboxRunner<Db>> {
    this.fixHandlers();
    const inbox = await this.open(caller);
    this.closing.signal.throwIfAborted();
    this.runner ??= new InboxRunner(inbox, this.handling, this.closing.signal);
    return this.runner;
  }

  /** A failure is not remembered, so that a database that was down at the first request is tried again. */
  private open(caller: string): Promise<Inbox<Db>> {
    this.closing.signal.throwIfAborted();
    const { concurrency, handlerTimeoutMs } = this.handling.settings;
    this.opening ??= openInbox<Db>(this.inboxLocation(caller), concurrency, handlerTimeoutMs + CLAIM_MARGIN_MS).catch(
      (error) => {
        this.opening = undefined;
        throw error;
      },
    );
    return this.opening;
  }

  private inboxLocation(caller: string): string {
    const { inbox } = this.handling.settings;
    if (inbox === undefined) throw invalidOption(`${caller}() needs an inbox. Give createReceiver one.`);
    return inbox;
  }
}
