import { join } from "node:path";
import { Command } from "commander";
import { dataDirOf, dataDirOption } from "../connection.js";
import { prepareDevWebhook } from "../local/dev-webhook.js";
import {
  batchOption,
  eventsOption,
  type ForwardOptions,
  forwardToOption,
  RETRIES,
  RETRY_PAUSE_MS,
} from "../local/forwarding.js";
import { portOption, withLocalServer } from "../local/local-server.js";
import { watchDevWebhook } from "../local/watch-dev-webhook.js";
import { print } from "../terminal.js";

const shellQuoted = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

/** The line reads the key when it runs, so that no key is on the screen. */
function curlLine(url: string, dataDir: string, [pattern = "*"]: string[]): string {
  const key = process.env.INTURN_OPERATOR_KEY
    ? "$INTURN_OPERATOR_KEY"
    : `$(cat ${shellQuoted(join(dataDir, "operator.key"))})`;
  const event = { type: pattern === "*" ? "invoice.paid" : pattern.replace("*", "created"), data: { total: 42 } };
  return `curl ${url}/v1/events -H "Authorization: Bearer ${key}" -H 'Inturn-Org: default' -H 'Content-Type: application/json' -d '${JSON.stringify(event)}'`;
}

export const devCommand = new Command("dev")
  .summary("run a local server that delivers to your app")
  .description("Run a local server with one webhook to your app. It retries every two seconds while the app is down.")
  .addOption(forwardToOption())
  .addOption(eventsOption())
  .addOption(batchOption())
  .addOption(portOption())
  .addOption(dataDirOption("where it keeps its data"))
  .action(async (options: ForwardOptions & { port: number; dataDir?: string }) => {
    const dataDir = dataDirOf(options);
    const retrySchedule = Array(RETRIES).fill(`${RETRY_PAUSE_MS}ms`).join(",");
    const settings = {
      port: options.port,
      dataDir,
      retrySchedule,
      operatorKey: process.env.INTURN_OPERATOR_KEY || undefined,
    };
    const startedAt = Date.now();
    await withLocalServer(settings, async ({ url, client: operator, newConsoleLink, signal }) => {
      const client = operator.forOrg("default");
      const { id, secret } = await prepareDevWebhook(client, dataDir, options);
      print(
        `Inturn is at ${url}, and delivers ${options.events.join(", ")} to ${(await client.webhooks.get(id)).url}`,
        `Secret:  ${secret}`,
        `Console: ${await newConsoleLink()}`,
        "",
        "Publish an event from another terminal:",
        `  ${curlLine(url, dataDir, options.events)}`,
        "",
      );
      await watchDevWebhook(client, id, startedAt, signal);
    });
  });
