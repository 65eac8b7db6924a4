import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import { Command, Option } from "commander";
import { type Client, createClient } from "../client/index.js";
import type { OutputOptions } from "./output.js";

export interface ConnectionOptions extends OutputOptions {
  server?: string;
  org?: string;
  dataDir?: string;
}

export type WithShared<Options> = Options & ConnectionOptions;

export const DEFAULT_PORT = 7117;

export const dataDirOption = (description = "the server's folder") =>
  new Option("--data-dir <path>", `${description} (default: ./inturn-data)`).env("INTURN_DATA_DIR");

export function dataDirOf({ dataDir }: { dataDir?: string }): string {
  return resolve(dataDir || "inturn-data");
}

/** A command that calls a server. Its subcommands share its options. */
export function clientCommand(name: string): Command {
  // Not --url: a webhook's URL given to that by mistake would be sent the key.
  const server = new Option("--server <url>", `where Inturn is (default: http://127.0.0.1:${DEFAULT_PORT})`);
  return new Command(name)
    .configureHelp({ showGlobalOptions: true })
    .addOption(server.env("INTURN_URL"))
    .addOption(new Option("--org <uid>", "the org to act on").env("INTURN_ORG"))
    .addOption(dataDirOption("where a local server keeps operator.key"))
    .option("--json", "print JSON, for scripts");
}

export function serverUrl({ server }: ConnectionOptions): string {
  return server || `http://127.0.0.1:${process.env.INTURN_PORT || DEFAULT_PORT}`;
}

function isLocal(url: string): boolean {
  return URL.canParse(url) && /^(localhost|127(\.\d+){3}|\[::1\])$/.test(new URL(url).hostname);
}

/** The key that a server started here, with this environment, would take. */
function localOperatorKey(options: { dataDir?: string }): string | undefined {
  const file = resolve(dataDirOf(options), "operator.key");
  return process.env.INTURN_OPERATOR_KEY || (existsSync(file) ? readFileSync(file, "utf8").trim() : undefined);
}

/** A key that was only found lying here never leaves this machine. */
export function findKey(options: ConnectionOptions): string | undefined {
  return process.env.INTURN_API_KEY || (isLocal(serverUrl(options)) ? localOperatorKey(options) : undefined);
}

export function connect(options: ConnectionOptions): Client {
  const url = serverUrl(options);
  const apiKey = findKey(options);
  const client = createClient({ url, apiKey, org: options.org, retries: 2 });
  if (apiKey) return client;
  throw new Error(
    isLocal(url)
      ? `There is no operator.key in ${dataDirOf(options)}. Set INTURN_API_KEY, or pass the server's --data-dir.`
      : `Set INTURN_API_KEY to a key of ${url}.`,
  );
}

/** Makes a commander action of a function that takes the client, all options, and then the arguments. */
export function withClient<Options, Arguments extends unknown[]>(
  action: (client: Client, options: WithShared<Options>, ...commandArguments: Arguments) => Promise<void>,
) {
  return function (this: Command): Promise<void> {
    const options = this.optsWithGlobals() as WithShared<Options>;
    return action(connect(options), options, ...(this.processedArgs as Arguments));
  };
}
