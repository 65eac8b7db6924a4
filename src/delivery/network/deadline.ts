import { SendError } from "./send-errors.js";

const AWAITED = {
  lookup: "the host name to resolve",
  proxy: "the sender's outgoing proxy",
  connect: "the connection to open",
  handshake: "the TLS handshake",
  answer: "an answer",
  token: "an OAuth2 token",
  broker: "the broker to accept the connection",
  confirm: "the broker to confirm the message",
};

/** What an attempt is waiting for, so that a time-out can name it. */
export interface Progress {
  stage: keyof typeof AWAITED;
}

export function timedOut(timeoutMs: number, { stage }: Progress): SendError {
  return new SendError(`Timed out after ${timeoutMs / 1000} s, waiting for ${AWAITED[stage]}.`, stage === "proxy");
}

/**
 * A timer for a receiver's answer. One that fires late shows that this process was stalled, and the answer may be
 * waiting unread. That is not the receiver's fault, so it gets that time back, and sockets are read before it is judged.
 */
export class Deadline {
  readonly #dueAt: number;
  readonly #ms: number;
  #onExpiry: (() => void) | undefined;
  #timer: NodeJS.Timeout;

  constructor(ms: number, onExpiry: () => void) {
    this.#dueAt = performance.now() + ms;
    this.#ms = ms;
    this.#onExpiry = onExpiry;
    this.#timer = setTimeout(Deadline.#reach, ms, this);
  }

  static #reach(deadline: Deadline): void {
    const graceMs = Math.max(1, Math.min(performance.now() - deadline.#dueAt, deadline.#ms));
    setImmediate(() => {
      if (deadline.#onExpiry) deadline.#timer = setTimeout(deadline.#onExpiry, graceMs);
    });
  }

  cancel(): void {
    this.#onExpiry = undefined;
    clearTimeout(this.#timer);
  }
}
