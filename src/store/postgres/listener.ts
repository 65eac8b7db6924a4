import { Client } from "./client.js";
import { connectionOptions } from "./pool.js";
import { CHANNEL } from "./signals.js";

const RECONNECT_MS = 2000;

/** Calls `onNotified` at each NOTIFY, for as long as it can. Gives the function that stops it. */
export function listen(url: string, onNotified: () => void): () => Promise<void> {
  let client: Client;
  let retry: NodeJS.Timeout | undefined;
  let stopped = false;

  function connect(): void {
    const own = new Client(connectionOptions(url));
    client = own;
    own.on("notification", onNotified).on("error", () => {});
    own.once("end", () => {
      if (!stopped) retry = setTimeout(connect, RECONNECT_MS);
    });
    own
      .connect()
      .then(() => own.query(`listen ${CHANNEL}`))
      .catch(() => own.end());
  }

  connect();
  return async () => {
    stopped = true;
    clearTimeout(retry);
    await client.end();
  };
}
