import type { Clock } from "../delivery/clock.js";
import { failingOnThrow, passingTraceOn } from "../delivery/destinations/destination.js";
import { Destinations } from "../delivery/destinations/destinations.js";
import { redactingAnswers } from "../delivery/destinations/redact-answers.js";
import { Dispatcher } from "../delivery/lanes/dispatcher.js";
import { AddressGuard } from "../delivery/network/address-guard.js";
import type { DestinationType } from "../protocol/api/destination-settings.js";
import type { WebhookDefaults } from "../protocol/api/webhook-defaults.js";
import type { Ordering } from "../protocol/api/webhook-settings.js";
import { NOTICE_DESCRIPTIONS } from "../protocol/notices.js";
import { setDeadline } from "../store/core/deadline.js";
import { Repeater } from "../store/core/repeater.js";
import type { Changes } from "../store/core/transaction.js";
import type { Store } from "../store/store.js";
import { AttemptCounter } from "./attempt-counter.js";
import { BackgroundTasks } from "./background-tasks.js";
import { InFlight, SHARE_IN_FLIGHT_EVERY_MS } from "./in-flight.js";
import { KeyAndOrgCache } from "./key-and-org-cache.js";
import { createErrorReporter, type Log } from "./log.js";
import { Metrics } from "./metrics.js";
import { Publisher } from "./publisher.js";
import type { Tracing } from "./tracing.js";
import { WebhookService } from "./webhooks.js";

const SAVE_COUNTS_EVERY_MS = 5000;
const READY_PROOF_LASTS_MS = 250;
const READY_PROOF_TIMEOUT_MS = 2000;
/** How long a stop waits, beyond the attempts' own deadline, for their outcomes to be recorded. */
const STOP_PATIENCE_MS = 5000;

export interface ServiceSettings {
  databaseUrl: string | undefined;
  allowNetworks: string[];
  allowHttp: boolean;
  propagateTrace: boolean;
  destinations: DestinationType[];
  proxyUrl: string | undefined;
  deliveryTimeout: number;
  userAgent: string;
  defaultOrdering: Ordering;
  webhookDefaults: WebhookDefaults | undefined;
  brandName: string | undefined;
  docsUrl: string | undefined;
  apiVersion: string;
  smtpUrl: string | undefined;
  mailFrom: string | undefined;
  publicUrl: string | undefined;
}

export interface ServiceParts {
  store: Store;
  clock: Clock;
  log: Log;
  tracing?: Tracing | undefined;
  sockets: { inFlight: number; idle: number };
}

/** Everything that runs on an open store. */
export class Services {
  readonly store: Store;
  readonly clock: Clock;
  readonly keysAndOrgs: KeyAndOrgCache;
  readonly dispatcher: Dispatcher;
  readonly publisher: Publisher;
  readonly webhooks: WebhookService;
  readonly metrics: Metrics;
  readonly inFlight: InFlight;
  readonly attemptCounter: AttemptCounter;
  readonly reportError: (error: unknown) => void;
  readonly #log: Log;
  readonly #destinations: Destinations;
  #background: BackgroundTasks | undefined;
  #repeaters: Pick<Repeater, "stop">[] = [];
  #proof: { askedAt: number; writable: Promise<boolean> } | undefined;

  constructor(
    { store, clock, log, sockets, tracing }: ServiceParts,
    readonly settings: ServiceSettings,
  ) {
    this.store = store;
    this.clock = clock;
    this.#log = log;
    this.metrics = new Metrics(store, clock);
    this.inFlight = new InFlight(store, settings.databaseUrl !== undefined);
    this.attemptCounter = new AttemptCounter(store);
    this.keysAndOrgs = new KeyAndOrgCache(store, clock);
    const logError = createErrorReporter(log);
    this.reportError = (error) => {
      this.metrics.countError();
      logError(error);
    };

    const guard = new AddressGuard(settings);
    this.#destinations = new Destinations({
      guard,
      clock,
      enabled: settings.destinations,
      userAgent: settings.userAgent,
      proxyUrl: settings.proxyUrl,
      timeoutMs: settings.deliveryTimeout,
      maxIdleSockets: sockets.idle,
    });
    const sending = {
      store,
      clock,
      openDestination: redactingAnswers(failingOnThrow((config) => this.#destinations.open(config))),
    };
    this.webhooks = new WebhookService({ ...settings, ...sending, guard });
    const traced = tracing?.tracingAttempts ?? (settings.propagateTrace ? passingTraceOn : undefined);
    this.dispatcher = new Dispatcher({
      ...sending,
      openDestination: this.inFlight.watching(traced?.(sending.openDestination) ?? sending.openDestination),
      sockets: sockets.inFlight,
      attemptTimeoutMs: settings.deliveryTimeout,
      onError: this.reportError,
      onOutbox: (orgIds) => this.#background?.catchUp(orgIds),
      onAttempt: (attempt, deliveries) => {
        this.attemptCounter.add(attempt);
        this.metrics.countAttempt(attempt, deliveries);
      },
    });
    this.publisher = new Publisher(store, this.keysAndOrgs, this.dispatcher, settings.apiVersion);
    store.onChanges = (changes) => this.#afterCommit(changes);
  }

  async start(): Promise<void> {
    const { store, clock, reportError: onError } = this;
    const { smtpUrl, mailFrom: from, publicUrl, brandName, docsUrl } = this.settings;
    const brand = { name: brandName, docsUrl };
    const mailer =
      smtpUrl && from
        ? (await import("./mailer.js")).startMailer({
            store,
            clock,
            log: this.#log,
            onError,
            smtpUrl,
            from,
            publicUrl,
            brand,
          })
        : undefined;
    this.#repeaters = [
      new Repeater(SAVE_COUNTS_EVERY_MS, () => this.attemptCounter.save(), onError),
      ...(this.settings.databaseUrl
        ? [new Repeater(SHARE_IN_FLIGHT_EVERY_MS, () => this.inFlight.share(), onError)]
        : []),
      ...(mailer ? [mailer] : []),
    ];
    this.#background = new BackgroundTasks(store, () => mailer?.runSoon(), onError);
    await this.dispatcher.start();
  }

  /** `requestsEnded` resolves once no call can come any more. Sending stops without waiting for that. */
  async stop(requestsEnded: Promise<unknown>): Promise<void> {
    await Promise.all([
      this.dispatcher.stop(this.settings.deliveryTimeout + STOP_PATIENCE_MS),
      this.#background?.stop(),
      ...this.#repeaters.map((repeater) => repeater.stop()),
      requestsEnded.then(() => this.publisher.idle()),
    ]);
    await this.attemptCounter.save().catch(this.reportError);
    await this.#destinations.close();
  }

  /** Whether events can be stored. Anyone may ask, so many askers share one write. */
  async isReady(): Promise<boolean> {
    const now = performance.now();
    if (!this.#proof || now - this.#proof.askedAt > READY_PROOF_LASTS_MS) {
      this.#proof = {
        askedAt: now,
        writable: new Promise((resolve) => {
          const callOff = setDeadline(READY_PROOF_TIMEOUT_MS, () => resolve(false));
          void this.store
            .run("proveWritable")
            .then(
              () => resolve(true),
              () => resolve(false),
            )
            .finally(callOff);
        }),
      };
    }
    return (await this.#proof.writable) && !this.publisher.isFailing;
  }

  #afterCommit(changes: Changes): void {
    this.dispatcher.apply(changes);
    for (const event of changes.drained) this.dispatcher.offer(event, event.placements);
    // The reason is left out, since it may quote the data.
    for (const facts of changes.rejected)
      this.#log.warn(facts, "An event published from SQL was rejected. GET /v1/rejected-events says why.");
    this.#background?.catchUp(changes.behind);
    for (const id of changes.failedJobs)
      this.#log.error({ job_id: id }, "A job was given up, after it failed or ended the process three times.");
    if (changes.published > 0) this.metrics.countPublished(changes.published);
    if (changes.hasTasks) this.#background?.lookNow();
    for (const { type, data } of changes.notices) {
      this.metrics.countNotice(type);
      const facts = {
        org: data.org,
        webhook_id: data.webhook.id,
        origin: data.webhook.url,
        delivery_id: data.delivery?.id,
        status_code: data.last_answer?.status_code,
        error: data.last_answer?.error,
      };
      this.#log.warn({ notice: type, ...facts }, NOTICE_DESCRIPTIONS[type]);
    }
  }
}
