import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { POSTGRES_URL } from "../../protocol/postgres-url.js";
import { minify, stringifyWithData } from "../../protocol/raw-json.js";
import { readDeadLetters } from "../../receiver/inbox/dead-letters.js";
import { openInbox } from "../../receiver/inbox/inbox.js";
import { createReceiver, nodeHandler } from "../../receiver/index.js";
import { printPaced } from "../output.js";
import { stopSignal } from "../stop-signal.js";
import { note, plural } from "../terminal.js";
import { execWithEvent, printEvent } from "./event-sinks.js";
import { type SignatureOptions, webhookSecrets } from "./signature-options.js";

export interface ReceiveOptions extends SignatureOptions {
  port?: number;
  host: string;
  inbox: string;
  feed?: string;
  since?: string;
  events?: string[];
  org?: string;
  exec?: string;
  concurrency: number;
  raw?: boolean;
  includeTests?: boolean;
  deadLetters?: boolean;
  retry?: string | true;
}

/** A reader of standard output may take as long as it likes. */
const NO_TIMEOUT_MS = 2_000_000_000;
/** Lets the last answers out, before connections that never finish their request are cut. */
const LINGER_MS = 1000;
const LAST_PRINTING_MS = 2000;

function feedOptions({ feed: url, since, events, org, webhookId }: ReceiveOptions) {
  if (url === undefined) {
    if (since || events) throw new Error("--since and --events apply to the feed. Pass --feed URL too.");
    return undefined;
  }
  const key = process.env.INTURN_API_KEY;
  if (!key) throw new Error("--feed needs INTURN_API_KEY, set to a key with the scope events:read.");
  if (!events && !webhookId) note("Reading all of the feed. To narrow it, pass --webhook-id or --events.");
  // With a webhook's id the sender narrows the feed, and includes notices only if they are subscribed to.
  return { url, key, since, org, types: events ?? (webhookId ? undefined : ["*"]) };
}

export async function runReceiver(options: ReceiveOptions): Promise<void> {
  const { port, host, inbox, exec, concurrency, prefix, webhookId, raw, includeTests } = options;
  if (port === undefined) throw new Error("Pass --port, the port to take deliveries on.");
  if (exec?.trim() === "") throw new Error("--exec is empty, and would drop every event. Give it a command.");
  const receiver = createReceiver({
    secrets: webhookSecrets(),
    inbox,
    prefix,
    webhookId,
    concurrency,
    rawBodies: raw,
    feed: feedOptions(options),
    handlerTimeoutMs: exec ? undefined : NO_TIMEOUT_MS,
    logger: { warn: (line) => note(`warning: ${line}`), error: (line) => note(`error: ${line}`) },
  });
  const sink = exec ? execWithEvent(exec) : printEvent;
  receiver.on(
    ["*", "webhook.*"],
    (event, context) =>
      event.test && !includeTests
        ? note(`Test send ${event.id} arrived; --include-tests passes it on.`)
        : sink(event, context),
    { test: true },
  );

  const stop = stopSignal();
  const server = createServer(nodeHandler(receiver));
  try {
    await once(server.listen(port, host), "listening");
    await receiver.start();
    note(`Receiving on http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`);
    if (!stop.aborted) await once(stop, "abort");
    server.close();
    // Printing is quick, so leave as little as possible for the next start.
    if (!exec) await Promise.race([receiver.drain(), sleep(LAST_PRINTING_MS, undefined, { ref: false })]);
  } finally {
    server.close();
    await receiver.close();
    setTimeout(() => server.closeAllConnections(), LINGER_MS).unref();
  }
}

/** Works beside a running receiver, and needs no secret. */
export async function manageDeadLetters({ inbox: location, retry }: ReceiveOptions): Promise<void> {
  if (!POSTGRES_URL.test(location) && !existsSync(location)) throw new Error(`There is no inbox at ${location}.`);
  const inbox = await openInbox(location, 1, 0);
  try {
    if (retry === undefined) {
      for await (const { rawBody, ...letter } of readDeadLetters(inbox)) {
        await printPaced(stringifyWithData(letter, minify(rawBody)));
      }
      return;
    }
    const count = await inbox.retry(retry === true ? undefined : retry);
    if (count === 0 && retry !== true) throw new Error(`There is no dead letter ${retry}. --dead-letters lists them.`);
    note(`Queued ${plural(count, "dead letter")} again.`);
  } finally {
    await inbox.driver.close();
  }
}
