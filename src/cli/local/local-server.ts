import { Option } from "commander";
import type { Client } from "../../client/index.js";
import type { Clock } from "../../delivery/clock.js";
import { wholeNumber } from "../arguments.js";
import { DEFAULT_PORT } from "../connection.js";
import { stopSignal } from "../stop-signal.js";

export const portOption = () =>
  new Option("--port <port>", "where the API and console listen")
    .env("INTURN_PORT")
    .argParser(wholeNumber)
    .default(DEFAULT_PORT);

interface LocalSettings {
  port: number;
  dataDir: string;
  retrySchedule: string;
  operatorKey?: string | undefined;
  clock?: Clock;
}

export interface LocalServer {
  url: string;
  client: Client;
  newConsoleLink(): Promise<string>;
  /** Aborts at Ctrl-C or SIGTERM. */
  signal: AbortSignal;
}

/** Runs a server that listens on, and may deliver to, this machine, for as long as `use` takes. */
export async function withLocalServer(
  settings: LocalSettings,
  use: (server: LocalServer) => Promise<void>,
): Promise<void> {
  const signal = stopSignal();
  const { createInturn } = await import("../../server/index.js");
  const inturn = createInturn({
    ...settings,
    host: "127.0.0.1",
    allowNetworks: "127.0.0.0/8,::1/128",
    logLevel: "error",
  });
  try {
    const url = await inturn.listen();
    const { client } = inturn;
    const newConsoleLink = async () => (await client.console.createLink({ role: "operator", allow_keys: true })).url;
    await use({ url, client, newConsoleLink, signal });
  } finally {
    await inturn.stop();
  }
}
