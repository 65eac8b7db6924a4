import { matchesPattern, PATTERN_SYNTAX } from "../../protocol/patterns.js";
import { type ReceivedEvent, UNTYPED } from "../event.js";
import { invalidOption } from "../verify/errors.js";

export interface HandlerContext<Db> {
  /** 1 for the first. Always 1 without an inbox. */
  attempt: number;
  /** The whole event as JSON text, with numbers as they were published. */
  rawBody: string;
  /** The text of `data`. */
  readonly rawData: string | undefined;
  /** Aborted when the attempt runs out of time. */
  readonly signal: AbortSignal;
  /**
   * Runs `write` after the handler has returned, in the transaction that marks the event done,
   * so that it is committed exactly once.
   */
  inTransaction(write: (db: Db) => unknown): void;
}

export interface HandlerOptions {
  /** Also take test sends. */
  test?: boolean;
}

type Matches<Pattern extends string> = Pattern extends `${infer Head}*` ? `${Head}${string}` : Pattern;
type Declared<Events, Types> = {
  [Type in keyof Events & string]: Type extends Types ? ReceivedEvent<Type, Events[Type]> : never;
}[keyof Events & string];

/** The declared events that a pattern matches, as a union that narrows on `type`. */
export type EventFor<Events, Pattern extends string> = [Declared<Events, Matches<Pattern>>] extends [never]
  ? ReceivedEvent
  : Declared<Events, Matches<Pattern>>;

export type Handler<Event, Db> = (event: Event, context: HandlerContext<Db>) => unknown;

export interface Registration<Db> {
  /** Recorded when it succeeds, so that another handler's failure does not run it again. */
  key: string;
  patterns: string[];
  latestOnly: boolean;
  test: boolean;
  handle: Handler<ReceivedEvent, Db>;
}

const PATTERN = new RegExp(PATTERN_SYNTAX);

export function readPatterns(patterns: string | readonly string[]): string[] {
  const list = [patterns].flat();
  if (list.length > 0 && list.every((pattern) => PATTERN.test(pattern))) return list;
  throw invalidOption(`${JSON.stringify(patterns)}: a pattern reads card.verified, card.* or *.`);
}

export const NO_TYPE = `Its body names no type, so no handler matches. Give createReceiver \`describe\`, or handle "${UNTYPED}".`;

/** An event whose type is unknown may be one that a handler wants, so it is not ignored like others that match none. */
export function isUnroutable({ type, test }: Pick<ReceivedEvent, "type" | "test">, matching: unknown[]): boolean {
  return type === UNTYPED && !test && matching.length === 0;
}

export class Handlers<Db> {
  private readonly registrations: Registration<Db>[] = [];

  add(registration: Omit<Registration<Db>, "key">): void {
    const name = `${registration.latestOnly ? "onLatest" : "on"} ${registration.patterns} `;
    const earlier = this.registrations.filter(({ key }) => key.startsWith(name)).length;
    this.registrations.push({ ...registration, key: name + earlier });
  }

  patterns(): string[] {
    return [...new Set(this.registrations.flatMap(({ patterns }) => patterns))];
  }

  matching({ type, test }: Pick<ReceivedEvent, "type" | "test">): Registration<Db>[] {
    // `*` leaves out `webhook.*`, but whoever asks for test sends means `webhook.test` too.
    const matches = (pattern: string) => matchesPattern(pattern, type) || (test && pattern === "*");
    return this.registrations.filter((handler) => (handler.test || !test) && handler.patterns.some(matches));
  }
}
