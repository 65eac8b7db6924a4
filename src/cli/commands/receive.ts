import { Command, Option } from "commander";
import { commaList, httpUrl, instant, wholeNumber } from "../arguments.js";
import type { ReceiveOptions } from "../receiving/run-receiver.js";
import { prefixOption, webhookIdOption } from "../receiving/signature-options.js";

const ENVIRONMENT = `
Environment:
  INTURN_WEBHOOK_SECRET  the webhook's secret; during a rotation both, with a comma between
  INTURN_API_KEY         for --feed: a key with the scope events:read`;

export const receiveCommand = new Command("receive")
  .description("Receive webhooks, and pass each new event on as a line of JSON")
  .option("--port <port>", "take POSTs on this port, at any path", wholeNumber)
  .option("--host <address>", "the address to listen on", "127.0.0.1")
  .addOption(
    new Option("--inbox <file>", "a SQLite file, or a postgres:// URL").env("INTURN_INBOX").default("inturn-inbox.db"),
  )
  .option("--exec <command>", "give each event to this command on standard input; a failure is retried")
  .option("--concurrency <count>", "objects to handle at once", wholeNumber, 1)
  .option("--feed <url>", "catch up from the sender at this base address", httpUrl)
  .option("--since <time>", "read the feed from this time (default: when the inbox was created)", instant)
  .option("--events <patterns>", "read only these types from the feed", commaList)
  .addOption(webhookIdOption("read only this webhook's events from the feed; needed with a public key"))
  .addOption(new Option("--org <uid>", "the feed's org, for an operator's key").env("INTURN_ORG"))
  .addOption(prefixOption())
  .option("--raw", 'the webhook has the format "raw"')
  .option("--include-tests", "pass on test sends too")
  .addOption(new Option("--dead-letters", "list the events whose attempts are used up, and exit").conflicts("retry"))
  .option("--retry [id]", "queue that dead letter again, or all of them, and exit")
  .addHelpText("after", ENVIRONMENT)
  .action(async (options: ReceiveOptions) => {
    const { manageDeadLetters, runReceiver } = await import("../receiving/run-receiver.js");
    await (options.deadLetters || options.retry !== undefined ? manageDeadLetters : runReceiver)(options);
  });
