import { Command } from "commander";
import {
  flagOf,
  SETTING_NAMES,
  SETTINGS_HELP,
  type SettingName,
  type SettingOptions,
  settingsFromEnvironment,
  variableOf,
} from "../../server/setting-names.js";
import { limitHeapGrowth } from "../heap-growth.js";
import { print } from "../terminal.js";

/** Read by other commands, so they are no typos. */
const CLIENT_VARIABLES = [
  "INTURN_URL",
  "INTURN_API_KEY",
  "INTURN_ORG",
  "INTURN_WEBHOOK_SECRET",
  "INTURN_WEBHOOK_ID",
  "INTURN_INBOX",
  "INTURN_NEW_ENCRYPTION_KEY",
];

/** `URL` cannot read the several hosts that a database URL may have. */
const HOLDS_PASSWORD = /^[^/]*\/\/[^/?:]*:[^/?]+@|[?&]password=/;

function refusePasswords(flags: SettingOptions): void {
  for (const [name, value] of Object.entries(flags) as [SettingName, string][]) {
    if (name.endsWith("Url") && HOLDS_PASSWORD.test(value)) {
      throw new Error(
        `${flagOf(name)} holds a password, which any user of this machine could read. Set ${variableOf(name)} instead.`,
      );
    }
  }
}

async function serve(flags: SettingOptions): Promise<void> {
  refusePasswords(flags);
  limitHeapGrowth();
  // Further signals are ignored: `npm start` passes on a Ctrl-C that the terminal has sent here too.
  const signalled = new Promise((resolve) => process.on("SIGINT", resolve).on("SIGTERM", resolve));
  const { createInturn } = await import("../../server/index.js");
  const { createLog } = await import("../../server/create-log.js");
  const { readSettings } = await import("../../server/settings.js");
  const options = { ...settingsFromEnvironment(process.env), ...flags };
  const logger = createLog(readSettings(options).logLevel, process.stdout.isTTY ? print : undefined);

  const known = [...SETTING_NAMES.map(variableOf), ...CLIENT_VARIABLES];
  for (const name of Object.keys(process.env)) {
    if (name.startsWith("INTURN_") && !known.includes(name))
      logger.warn({}, `${name} is not a setting, and is ignored.`);
  }

  const inturn = createInturn({ ...options, logger, onHalt: () => process.exit(1) });
  // The start may be waiting for older servers to stop.
  const url = await Promise.race([inturn.listen(), signalled.then(() => undefined)]);
  if (url === undefined) return inturn.stop();
  logger.info({ url }, `Inturn is listening on ${url}`);
  if (process.stdout.isTTY) {
    const link = await inturn.client.console.createLink({ role: "operator", name: "inturn serve", allow_keys: true });
    print(`Console (a single-use link; \`inturn console\` prints a new one): ${link.url}`);
  }
  await signalled;
  logger.info({}, "Stopping once the attempts in flight are recorded.");
  await inturn.stop();
}

export const serveCommand = new Command("serve")
  .description("run the server: the API, the console and delivery")
  .action(serve);

const secrets: string[] = [];
for (const name of SETTING_NAMES) {
  const help: { meaning: string; default?: string; secret?: true } = SETTINGS_HELP[name];
  const about = `${help.meaning}${help.default ? ` (default: ${help.default})` : ""}`;
  if (help.secret) secrets.push(`  ${variableOf(name)}: ${about}`);
  else serveCommand.option(`${flagOf(name)} ${help.default === "false" ? "[value]" : "<value>"}`, about);
}
serveCommand.addHelpText(
  "after",
  ["\nEach flag is also a variable: --data-dir is INTURN_DATA_DIR. These are variables only:", ...secrets].join("\n"),
);
