import type { Facts } from "../event.js";
import type { Feed } from "../feed/feed.js";
import { type Content, readContent } from "./content.js";
import type { HandlerContext, Registration } from "./handlers.js";

export interface AttemptInput<Db> {
  facts: Facts;
  body: string;
  number: number;
  handlers: Registration<Db>[];
  feed: Feed | undefined;
  timeoutMs: number;
  hasInbox: boolean;
}

export interface HandlersResult<Db> {
  /** The handlers that returned, and what they want written. */
  finished: Registration<Db>[];
  writes: ((db: Db) => unknown)[];
  failure?: { error: unknown };
}

class Context<Db> implements HandlerContext<Db> {
  readonly attempt: number;
  readonly rawBody: string;
  readonly #input: AttemptInput<Db>;
  readonly #content: Content;
  readonly #deadline: Deadline;
  #writes: HandlersResult<Db>["writes"] | undefined = [];

  constructor(input: AttemptInput<Db>, content: Content, deadline: Deadline) {
    this.attempt = input.number;
    this.rawBody = content.rawBody;
    this.#input = input;
    this.#content = content;
    this.#deadline = deadline;
  }

  get rawData() {
    return this.#content.rawData();
  }

  get signal() {
    return this.#deadline.controller.signal;
  }

  readonly inTransaction = (write: (db: Db) => unknown): void => {
    if (!this.#input.hasInbox) throw new Error("inTransaction needs an inbox. Give createReceiver one.");
    if (!this.#writes) throw new Error("inTransaction was called after its handler had ended. An await is missing.");
    this.#writes.push(write);
  };

  end(): HandlersResult<Db>["writes"] {
    const writes = this.#writes ?? [];
    this.#writes = undefined;
    return writes;
  }
}

/** Makes its timer only for a handler that waits for something, as most events need none. */
class Deadline {
  readonly controller = new AbortController();
  private timer: NodeJS.Timeout | undefined;
  private passed: Promise<never> | undefined;

  constructor(private readonly ms: number) {}

  race(work: unknown): unknown {
    if (work === undefined) return undefined;
    this.passed ??= new Promise((_, reject) => {
      this.timer = setTimeout(() => {
        const error = new Error(`The handler did not finish within ${this.ms} ms (handlerTimeoutMs).`);
        reject(error);
        this.controller.abort(error);
      }, this.ms);
    });
    return Promise.race([work, this.passed]);
  }

  clear(): void {
    clearTimeout(this.timer);
  }
}

/** Runs the handlers in turn, up to the first that fails. */
export async function runAttempt<Db>(input: AttemptInput<Db>): Promise<HandlersResult<Db>> {
  const result: HandlersResult<Db> = { finished: [], writes: [] };
  if (input.handlers.length === 0) return result;
  const deadline = new Deadline(input.timeoutMs);
  try {
    const content = await readContent(input.facts, input.body, input.feed);
    // A spread would give each event a hidden class of its own, and slow the handlers that read it.
    const event = Object.assign({}, input.facts.event, { data: content.data });
    for (const handler of input.handlers) {
      const context = new Context(input, content, deadline);
      await deadline.race(handler.handle(event, context));
      result.writes.push(...context.end());
      result.finished.push(handler);
    }
  } catch (error) {
    result.failure = { error };
  }
  deadline.clear();
  return result;
}
