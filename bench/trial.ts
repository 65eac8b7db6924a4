import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Contender } from "./contenders/contenders.js";
import type { Table } from "./report/table.js";

export interface Options {
  contenders: Contender[];
  rounds: number;
  /** Multiplies every size and duration. */
  scale: number;
  /** Where the servers write CPU profiles. */
  profile?: string;
}

export type Scenario = (trial: Trial) => Promise<Table[]>;

/** One run of one scenario: its options, and everything that must be stopped or removed after it. */
export class Trial {
  readonly #endings: (() => unknown)[] = [];
  #ended = Promise.resolve();

  constructor(
    readonly name: string,
    readonly options: Options,
  ) {}

  /** The chosen contenders that are Inturn itself. */
  get stores() {
    return this.options.contenders.filter(({ kind }) => kind === "inturn");
  }

  scaled(size: number) {
    return Math.ceil(size * this.options.scale);
  }

  /** Gives every entrant one turn a round, and lets another begin each round, so that drift hits all alike. */
  async takeTurns<Entrant>(entrants: Entrant[], turn: (entrant: Entrant) => Promise<void>) {
    for (let round = 0; round < this.options.rounds; round++) {
      const first = round % entrants.length;
      for (const entrant of [...entrants.slice(first), ...entrants.slice(0, first)]) await turn(entrant);
    }
  }

  /** Progress goes to stderr, which leaves stdout to the Markdown. */
  log(message: string) {
    console.error(`[${this.name}] ${message}`);
  }

  folder() {
    const folder = mkdtempSync(join(tmpdir(), "inturn-bench-"));
    this.atEnd(() => rmSync(folder, { recursive: true, force: true }));
    return folder;
  }

  /** Endings run last first. */
  atEnd(ending: () => unknown) {
    this.#endings.push(ending);
  }

  /** A second call, as from a signal, waits for the first. */
  end() {
    this.#ended = this.#ended.then(() => this.#runEndings());
    return this.#ended;
  }

  async #runEndings() {
    for (let ending = this.#endings.pop(); ending; ending = this.#endings.pop()) {
      try {
        await ending();
      } catch (error) {
        this.log(`Could not clean up: ${error}`);
      }
    }
  }
}
