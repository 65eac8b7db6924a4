import type { DestinationType } from "../../protocol/api/destination-settings.js";
import { unanswered } from "../../rules/attempt-result.js";
import type { DestinationConfig } from "../../store/rows/webhook-rows.js";
import type { Clock } from "../clock.js";
import type { BrokerPool } from "./amqp/amqp-destination.js";
import type { Destination } from "./destination.js";
import { type HttpContext, openHttpDestination } from "./http/http-destination.js";
import { OAuth2Sender } from "./http/oauth2.js";
import { Transport, type TransportOptions } from "./http/transport.js";

/** A broker's connection takes three sockets, so far fewer are kept idle than for HTTP. */
const IDLE_SOCKETS_PER_BROKER = 10;

export interface DestinationsOptions extends TransportOptions {
  /** The types that the operator has turned on. */
  enabled: readonly DestinationType[];
  userAgent: string;
  clock: Clock;
}

/** Opens a destination at its first attempt, so that a library is loaded only once a webhook needs it. */
function lazily(open: () => Promise<Destination>): Destination {
  let opening: Promise<Destination> | undefined;
  return {
    async send(attempt) {
      opening ??= open();
      return (await opening).send(attempt);
    },
  };
}

/** Opens each webhook's destination by its type, and owns the sockets and tokens that they use. */
export class Destinations {
  readonly #options: DestinationsOptions;
  readonly #http: HttpContext;
  #brokers: BrokerPool | undefined;

  constructor(options: DestinationsOptions) {
    const { userAgent, clock } = options;
    const transport = new Transport(options);
    this.#options = options;
    this.#http = { transport, userAgent, clock, oauth2: new OAuth2Sender(transport, clock, userAgent) };
  }

  open(config: DestinationConfig): Destination {
    const settings = config.settings.destination;
    if (!this.#options.enabled.includes(settings.type)) {
      const reason = `The sender's operator has turned off destinations of the type ${settings.type}.`;
      return { send: async () => unanswered("failed", reason) };
    }
    switch (settings.type) {
      case "http":
        return openHttpDestination(this.#http, config);
      case "sqs":
        return lazily(async () =>
          (await import("./sqs/sqs-destination.js")).openSqsDestination(this.#http, config, settings),
        );
      case "amqp":
        return lazily(async () => {
          const { BrokerPool, openAmqpDestination } = await import("./amqp/amqp-destination.js");
          const { timeoutMs, maxIdleSockets, userAgent } = this.#options;
          const maxIdle = Math.ceil(maxIdleSockets / IDLE_SOCKETS_PER_BROKER);
          this.#brokers ??= new BrokerPool({ connector: this.#http.transport.connector, timeoutMs, maxIdle });
          return openAmqpDestination({ brokers: this.#brokers, userAgent }, config, settings);
        });
    }
  }

  /** Attempts still in flight end as Inturn's own trouble, so await them first for a clean stop. */
  async close(): Promise<void> {
    await Promise.all([this.#http.transport.close(), this.#brokers?.close()]);
  }
}
