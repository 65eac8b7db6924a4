import { type ConfirmChannel, credentials, type Message, type Options } from "amqplib";
import type { Connector, Route } from "../../network/connector.js";
import type { Progress } from "../../network/deadline.js";
import { explain, isConnectionClosed, SendError } from "../../network/send-errors.js";
import { connectOver } from "./relay.js";

/** What a broker may send beyond confirms and returned messages. amqplib itself would buffer any amount. */
const SPARE_BYTES = 256 * 1024;
const CONFIRM_BYTES = 32;
const PROPERTIES_BYTES = 4096;
const LONGEST_REASON = 300;

export const CONNECTION_LOST = new SendError("The connection to the broker was lost before it confirmed the message.");
const NOT_STORED = new SendError("The broker did not take the message. A queue that it goes to may be full.");
const UNROUTABLE = new SendError(
  "The broker has no queue for the message. Bind one to the exchange for its routing key.",
);

export interface Broker {
  route: Route;
  vhost: string;
  /** Without these the client certificate signs in, or else the user `guest`. */
  login: { username: string; password: string } | undefined;
}

export interface BrokerMessage {
  exchange: string;
  routingKey: string;
  body: Buffer;
  properties: Options.Publish & { messageId: string };
}

interface Unconfirmed {
  message: BrokerMessage;
  wasReturned: boolean;
  settle(failure?: SendError): void;
}

function explainBrokerError(error: unknown): SendError {
  if (error instanceof SendError) return error;
  const message = error instanceof Error ? error.message : "";
  const [, reason] = /\d{3} \([A-Z-]+\) with message "(.*)"/s.exec(message) ?? [];
  if (reason) return new SendError(`The broker refused: ${reason.slice(0, LONGEST_REASON).replace(/\p{Cc}/gu, " ")}`);
  if (message.startsWith("Expected ConnectionOpenOk"))
    return new SendError(
      "The broker refused the virtual host in the URL. Check that it exists, and the user's rights.",
    );
  if (message.startsWith("SASL mechanism"))
    return new SendError("The broker does not offer this way of signing in. Put a user and password in the URL.");
  if (error === undefined || isConnectionClosed(error) || /^(Unexpected close|Socket closed)/.test(message))
    return CONNECTION_LOST;
  const isFromSocket = typeof (error as NodeJS.ErrnoException | null)?.code === "string";
  return isFromSocket ? explain(error) : new SendError("The broker's answer is not valid AMQP 0-9-1.");
}

/** One webhook's connection to its broker, with one channel. Any error ends it, and fails all that is unconfirmed. */
export class BrokerConnection implements Progress {
  stage: Progress["stage"] = "lookup";
  readonly #ending = new AbortController();
  readonly #channel: Promise<ConfirmChannel | undefined>;
  readonly #unconfirmed = new Set<Unconfirmed>();
  /** As many bytes may come back, if the messages cannot be routed. */
  #unconfirmedBytes = 0;
  #unexplainedBytes = 0;
  #sayGoodbye: (() => Promise<void>) | undefined;

  constructor(connector: Connector, broker: Broker, onEnd: () => void) {
    this.#ending.signal.addEventListener("abort", onEnd);
    this.#channel = this.#open(connector, broker).catch((error) => void this.end(error));
  }

  get isIdle(): boolean {
    return this.#unconfirmed.size === 0;
  }

  /** Resolves with nothing once the message is routed and confirmed, and otherwise with the reason. */
  publish(message: BrokerMessage): Promise<SendError | undefined> {
    const { exchange, routingKey, body, properties } = message;
    const bytes = body.length + PROPERTIES_BYTES;
    return new Promise((resolve) => {
      const entry: Unconfirmed = {
        message,
        wasReturned: false,
        settle: (failure) => {
          if (this.#unconfirmed.delete(entry)) this.#unconfirmedBytes -= bytes;
          resolve(failure);
        },
      };
      this.#unconfirmed.add(entry);
      this.#unconfirmedBytes += bytes;
      const onConfirm = (error: Error | null) => {
        this.#unexplainedBytes = Math.max(0, this.#unexplainedBytes - CONFIRM_BYTES);
        // A closing connection fails its messages first and gives its reason after, and that reason should stand.
        if (error) queueMicrotask(() => entry.settle(NOT_STORED));
        else entry.settle(entry.wasReturned ? UNROUTABLE : undefined);
      };
      const options = { ...properties, persistent: true, mandatory: true };
      this.#channel
        .then((channel) => channel?.publish(exchange, routingKey, body, options, onConfirm))
        .catch(() => this.end(CONNECTION_LOST));
    });
  }

  /** Closes in the way that brokers expect, so that they log no warning. `end` must follow, in case they do not answer. */
  async close(): Promise<void> {
    await this.#sayGoodbye?.().catch(() => {});
  }

  end(error?: unknown): void {
    const failure = explainBrokerError(error);
    for (const entry of this.#unconfirmed) entry.settle(failure);
    this.#ending.abort();
  }

  async #open(connector: Connector, { route, vhost, login }: Broker): Promise<ConfirmChannel> {
    const { signal } = this.#ending;
    const end = (error?: unknown) => this.end(error);
    const socket = await connector.open(route, this, signal);
    if (signal.aborted) socket.destroy();
    signal.throwIfAborted();
    signal.addEventListener("abort", () => socket.destroy());
    socket.on("error", end);

    this.stage = "broker";
    const byCertificate = !login && route.tls?.pem.cert ? credentials.external() : undefined;
    const { connection, local } = await connectOver(socket, { ...login, vhost, credentials: byCertificate }, signal);
    connection.on("error", end).on("close", end);
    this.#sayGoodbye = () => connection.close();
    socket.on("data", (bytes) => this.#countReceived(bytes.length)).pipe(local);

    const channel = await connection.createConfirmChannel();
    channel.on("error", end).on("return", (returned) => this.#markReturned(returned));
    this.stage = "confirm";
    return channel;
  }

  #countReceived(bytes: number): void {
    this.#unexplainedBytes += bytes;
    if (this.#unexplainedBytes > SPARE_BYTES + this.#unconfirmedBytes)
      this.end(new SendError("The broker sent far more than it was asked for."));
  }

  /** A broker confirms a message that no queue takes, too, but returns it first. */
  #markReturned({ properties }: Message): void {
    for (const entry of this.#unconfirmed) {
      if (entry.wasReturned || entry.message.properties.messageId !== properties.messageId) continue;
      entry.wasReturned = true;
      // Any other return explains no bytes, or a broker could send them without end.
      this.#unexplainedBytes = 0;
    }
  }
}
