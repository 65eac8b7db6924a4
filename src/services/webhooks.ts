import type { Clock } from "../delivery/clock.js";
import type { OpenDestination } from "../delivery/destinations/destination.js";
import { renderFairly } from "../delivery/destinations/template-renderer.js";
import type { AddressGuard } from "../delivery/network/address-guard.js";
import { parseTargetUrl, type TargetUrl, withParsedTokenUrl } from "../delivery/network/target-url.js";
import type { DestinationType } from "../protocol/api/destination-settings.js";
import type { Org } from "../protocol/api/orgs.js";
import type { TemplatePreview } from "../protocol/api/templates.js";
import type { WebhookDefaults } from "../protocol/api/webhook-defaults.js";
import type { Ordering } from "../protocol/api/webhook-settings.js";
import type { TestResult, WebhookInput, WebhookPatch } from "../protocol/api/webhooks.js";
import { LIMITS } from "../protocol/limits.js";
import { invalidField, Problem } from "../protocol/problem.js";
import { generateSigningKey, secretProblem } from "../protocol/secrets.js";
import { contentTypeOf, TEMPLATE_LIMITS, type Template } from "../protocol/template.js";
import type { WireEvent } from "../protocol/wire-body.js";
import { secretWarnings } from "../protocol/wire-warnings.js";
import { newEventId } from "../rules/event-identity.js";
import { checkTemplate } from "../rules/template/template.js";
import { applyChanges, DEFAULT_SETTINGS, defaultConfig } from "../rules/webhook-config.js";
import type { DestinationConfig, WebhookRef } from "../store/rows/webhook-rows.js";
import type { CallContext, ResultOf, Store } from "../store/store.js";
import { createRateLimit } from "./rate-limit.js";

/** An event that the caller has made up, and that is never stored. */
type OwnEvent = Pick<WireEvent, "type" | "data">;

export type Owner = Pick<Org, "id" | "allow_private">;

export interface WebhookServiceOptions {
  store: Store;
  guard: AddressGuard;
  clock: Clock;
  openDestination: OpenDestination;
  /** The types that the operator has turned on. */
  destinations: DestinationType[];
  defaultOrdering: Ordering;
  webhookDefaults: WebhookDefaults | undefined;
  apiVersion: string;
}

export function checkSecret(secret: string | undefined, allowShort: boolean): void {
  const problem = secret === undefined ? undefined : secretProblem(secret, { allowShort });
  if (problem) throw new Problem("invalid_field", problem, "secret");
}

function parseUrl(url: string): TargetUrl {
  const target = parseTargetUrl(url, { allowAmqp: true });
  if ("problem" in target) throw new Problem("invalid_field", target.problem, "url");
  return target;
}

/** The calls on webhooks that reach outside the store: to look up an address, or to send a test. */
export class WebhookService {
  readonly #limitTests = createRateLimit(LIMITS.testSendsPerSecond, "test sends a second for each org");
  readonly #limitPreviews = createRateLimit(
    TEMPLATE_LIMITS.previewsPerSecond,
    "template previews a second for each org",
  );

  constructor(private readonly options: WebhookServiceOptions) {}

  /** They are copied into a new webhook, so a later change of them leaves it alone. */
  get defaults(): WebhookDefaults {
    const { defaultOrdering: ordering, webhookDefaults } = this.options;
    return { ordering, max_in_flight: DEFAULT_SETTINGS.max_in_flight, ...webhookDefaults };
  }

  get destinations(): DestinationType[] {
    return this.options.destinations;
  }

  /** Only an operator may bring a short secret, since it has receivers that cannot change. */
  async create(org: Org, input: WebhookInput, context: CallContext, { allowShortSecret = false } = {}) {
    const { store } = this.options;
    try {
      return await store.run("createWebhook", await this.prepare(org, input, allowShortSecret), context);
    } catch (error) {
      if (!(error instanceof Problem && error.code === "address_refused")) throw error;
      // If this is a repeat, the address was allowed the first time, and the caller still needs that answer's secret.
      return this.once<ResultOf<"createWebhook">>(context, () => Promise.reject(error));
    }
  }

  /** Checks a new webhook, and gives it in the form that is stored. */
  async prepare(org: Owner, input: WebhookInput, allowShort: boolean) {
    const { url, secret, signature_scheme = "hmac", first_sequence = 1, ...settings } = { ...this.defaults, ...input };
    checkSecret(secret, allowShort);
    const { destination = DEFAULT_SETTINGS.destination } = settings;
    const { target, auth, warnings } = await this.checkAddresses(org, { ...settings, url, destination });
    const defaults = defaultConfig(target as TargetUrl, generateSigningKey(signature_scheme, secret));
    const config = applyChanges(defaults, { ...settings, auth });
    warnings.push(...secretWarnings(config.settings, config.secrets.keys.current));
    return { orgId: org.id, config, firstSequence: first_sequence, warnings };
  }

  async update(org: Org, id: string, { url, active, ...settings }: WebhookPatch, context: CallContext) {
    const { store } = this.options;
    const ref = { orgId: org.id, id };
    // A form that was filled from a read sends the URL back with its credentials redacted.
    const isNewUrl = url !== undefined && url !== (await store.run("readDestination", ref)).secrets.target.display;
    const { target, auth, warnings } = await this.checkAddresses(org, { ...settings, url: isNewUrl ? url : undefined });
    return store.run("updateWebhook", { ...ref, changes: { ...settings, target, auth }, active, warnings }, context);
  }

  test(ref: WebhookRef, event: OwnEvent, context: CallContext): Promise<TestResult> {
    return this.once(context, async () => this.#sendTest(await this.options.store.run("readDestination", ref), event));
  }

  /** Renders as a delivery would, and sends nothing. A string is the id of a stored event. */
  async previewTemplate(orgId: number, template: Template, given: string | OwnEvent): Promise<TemplatePreview> {
    this.#limitPreviews(orgId);
    checkTemplate(template);
    const { store } = this.options;
    const event =
      typeof given === "string" ? await store.run("getEvent", { orgId, id: given }) : this.#ownEvent(orgId, given);
    const rendered = await renderFairly({ template, event });
    return { ok: "body" in rendered, content_type: contentTypeOf(template), body: null, error: null, ...rendered };
  }

  /** For what no one transaction holds: the idempotency key is claimed before it, and given its answer after. */
  async once<Answer>({ idempotency: call }: CallContext, act: () => Promise<Answer>): Promise<Answer> {
    const { store } = this.options;
    if (!call) return act();
    const earlier = await store.run("claimKey", call);
    if (earlier) return earlier.answer as Answer;
    const answer = await act().catch(async (error) => {
      await store.run("releaseKey", call);
      throw error;
    });
    await store.run("saveAnswer", { call, answer });
    return answer;
  }

  async #sendTest(config: DestinationConfig, given: OwnEvent): Promise<TestResult> {
    const { clock, openDestination } = this.options;
    const { orgId, settings } = config;
    this.#limitTests(orgId);
    const now = clock.now();
    const event = this.#ownEvent(orgId, given);
    const answer = await openDestination(config).send({
      deliveries: [{ id: 0, position: 0, sequence: 0, attempts: 0, event }],
      ordering: settings.ordering,
      test: true,
      now,
    });
    return {
      ok: answer.kind === "delivered",
      status_code: answer.statusCode,
      duration_ms: Math.round(answer.durationMs),
      response_body: answer.statusCode === null ? null : answer.responseBody,
      error: answer.error,
    };
  }

  #ownEvent(orgId: number, { type, data }: OwnEvent): WireEvent {
    const { clock, apiVersion } = this.options;
    const createdAt = clock.now() * 1000;
    return { id: newEventId(createdAt), type, createdAt, orgId, apiVersion, objectType: null, objectId: null, data };
  }

  #requireTurnedOn(type: DestinationType): void {
    if (this.options.destinations.includes(type)) return;
    throw invalidField(
      "destination.type",
      `${type} is not turned on here. An operator can add it to INTURN_DESTINATIONS.`,
    );
  }

  /** Checks where a webhook would send: its type, its URL and its token URL, as far as they are given. */
  async checkAddresses(org: Owner, given: Pick<WebhookPatch, "url" | "auth" | "destination">) {
    if (given.destination) this.#requireTurnedOn(given.destination.type);
    const target = given.url === undefined ? undefined : parseUrl(given.url);
    const auth = given.auth && withParsedTokenUrl(given.auth);
    const warnings: string[] = [];
    for (const [field, url] of Object.entries({ url: target?.url, "auth.token_url": auth?.token_url })) {
      if (url === undefined) continue;
      const { problem, warning } = await this.options.guard.checkAtRegistration(url, org.allow_private, field);
      if (problem) throw new Problem("address_refused", problem, field);
      if (warning) warnings.push(warning);
    }
    return { target, auth, warnings };
  }
}
