const PER_TURN = 4;
const MOST_WAITING_BYTES = 256 * 1024;

/**
 * Hands committed publishes to their lanes in order, a few in each turn of the event loop. Publishers then get their
 * answers first, and the sending fills the time that their next commit takes. Otherwise the two would only take turns.
 */
export class HandOffs {
  readonly #waiting: { bytes: number; handOff(): void }[] = [];
  #bytes = 0;

  add(bytes: number, handOff: () => void): void {
    this.#bytes += bytes;
    if (this.#waiting.push({ bytes, handOff }) === 1) setImmediate(() => this.#takeTurn());
  }

  #takeTurn(): void {
    for (let done = 0; done < PER_TURN || this.#bytes > MOST_WAITING_BYTES; done++) {
      const next = this.#waiting.shift();
      if (!next) break;
      this.#bytes -= next.bytes;
      next.handOff();
    }
    if (this.#waiting.length > 0) setImmediate(() => this.#takeTurn());
  }
}
