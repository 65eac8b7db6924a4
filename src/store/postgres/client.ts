import pg from "pg";

const GOODBYE_MS = 1000;

export class Client extends pg.Client {
  /** The process id that the other end gave at the start. A pooler makes one up. */
  declare readonly processID: number;
  /** False behind a pooler, which may give each transaction another session. Unset until that is known. */
  ownsSession: boolean | undefined;

  /** Statements that are sent one after the other then leave together, and wake the database once. */
  joinWrites(): void {
    const { stream } = this.connection;
    if (stream.writableCorked > 0) return;
    stream.cork();
    process.nextTick(() => stream.uncork());
  }

  /** The driver's `end` waits for the database to close its side, which one that has gone silent never does. */
  override end(): Promise<void>;
  override end(callback: (error: Error) => void): void;
  override end(callback?: (error: Error) => void): Promise<void> | void {
    setTimeout(() => this.connection.stream.destroy(), GOODBYE_MS).unref();
    return callback ? super.end(callback) : super.end();
  }
}
