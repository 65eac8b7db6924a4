import { existsSync } from "node:fs";
import { type Client, InturnError, type JsonText } from "../../client/index.js";
import { jsonAsWritten, type ObjectName, objectName, wholeNumber } from "../arguments.js";
import { clientCommand, withClient } from "../connection.js";
import { type OutputOptions, printOutcome } from "../output.js";
import { type LinesOutcome, publishLines } from "../publish-lines.js";
import { stopSignal } from "../stop-signal.js";
import { plural, print } from "../terminal.js";

interface SendOptions extends OutputOptions {
  object?: ObjectName;
  id?: string;
  apiVersion?: string;
  idempotencyKey?: string;
  fromLine?: number;
}

const ONE_EVENT = `To publish one event, give its type and data: inturn send invoice.paid '{"total": 42}'`;

async function sendOne(client: Client, options: SendOptions, type: string, data: JsonText): Promise<void> {
  const { object, id, apiVersion, idempotencyKey, fromLine } = options;
  if (fromLine !== undefined) throw new Error("--from-line is for a file, not for one event.");
  const event = { type, data, object, id, api_version: apiVersion };
  const published = await client.events.publish(event, { idempotencyKey }).catch((error) => {
    if (error instanceof InturnError && error.outcomeUnknown) error.message += " The event may have been published.";
    throw error;
  });
  printOutcome(`Published ${published.type} as ${published.id}.`, published, options);
}

function describeStop({ published, next_line, unknown_until_line, error }: LinesOutcome): string {
  const done = published ? `Published ${plural(published, "event")}, all before line ${next_line}.` : "";
  if (unknown_until_line) {
    const unknown = `Lines ${next_line} to ${unknown_until_line} may have been published (all or none); no later one was.`;
    return [error, done, unknown].filter(Boolean).join(" ");
  }
  if (!published) return `${error} Nothing was published.`;
  return `${error} ${done} The rest were not: go on with --from-line ${next_line}.`;
}

async function sendLines(client: Client, options: SendOptions, path: string): Promise<void> {
  if (path !== "-" && !existsSync(path)) throw new Error(`There is no file ${path}. ${ONE_EVENT}`);
  if (options.object || options.id || options.apiVersion) {
    throw new Error("--object, --id and --api-version are for one event. In a file, each line has its own.");
  }
  const outcome = await publishLines(client, path, { ...options, signal: stopSignal() });
  if (options.json) print(JSON.stringify(outcome));
  if (outcome.error) throw new Error(describeStop(outcome));
  if (!options.json) print(`Published ${plural(outcome.published, "event")}.`);
}

export const sendCommand = clientCommand("send")
  .summary("publish an event, or a file of them")
  .description("Publish one event (TYPE DATA), or JSON Lines of {type, data, ...} from a file or standard input.")
  .argument("[type|file]", "the event's type; or a file, with - or nothing for standard input")
  .argument("[data]", "the event's data, as JSON", jsonAsWritten)
  .option("--object <type:id>", "the thing that the event is about", objectName)
  .option("--id <id>", "your own id for the event")
  .option("--api-version <version>", "the event's api_version")
  .option("--idempotency-key <key>", "makes it safe to run the same command again within 24 hours")
  .option("--from-line <number>", "start at this line of the file", wholeNumber)
  .action(
    withClient(async (client, options: SendOptions, first?: string, data?: JsonText) => {
      if (first === undefined && process.stdin.isTTY) throw new Error(`Name a JSON Lines file. ${ONE_EVENT}`);
      await (first !== undefined && data
        ? sendOne(client, options, first, data)
        : sendLines(client, options, first ?? "-"));
    }),
  );
