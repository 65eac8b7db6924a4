/** Runs a task again and again, never two runs at once. */
export class Repeater {
  #timer: NodeJS.Timeout;
  #running: Promise<void> | undefined;
  #again = false;
  #stopped = false;

  constructor(
    private readonly everyMs: number | (() => number),
    private readonly task: () => Promise<void>,
    private readonly onError: (error: unknown) => void,
  ) {
    this.#timer = this.#schedule();
  }

  #schedule(): NodeJS.Timeout {
    return setTimeout(() => this.runSoon(), typeof this.everyMs === "number" ? this.everyMs : this.everyMs());
  }

  /** Runs now or, if a run is under way, right after it. */
  runSoon(): void {
    if (this.#stopped) return;
    this.#again = true;
    this.#running ??= this.#run();
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#timer);
    await this.#running;
  }

  async #run(): Promise<void> {
    clearTimeout(this.#timer);
    while (this.#again && !this.#stopped) {
      this.#again = false;
      await this.task().catch(this.onError);
    }
    this.#running = undefined;
    if (!this.#stopped) this.#timer = this.#schedule();
  }
}
