import { Option } from "commander";
import { ROLES, type Role } from "../../protocol/access.js";
import { clientCommand, type WithShared, withClient } from "../connection.js";
import { printOutcome } from "../output.js";
import { note } from "../terminal.js";

type Options = WithShared<{ role?: Role; name?: string; allowKeys?: boolean; theme?: "light" | "dark"; end?: string }>;

export const consoleCommand = clientCommand("console")
  .description("print a single-use link into the console, or end a person's sessions")
  .addOption(new Option("--role <role>", "by default admin with --org, and otherwise your own").choices(ROLES))
  .option("--name <name>", "who it is for, as the audit log will name them")
  .option("--allow-keys", "let its session create API keys")
  .addOption(new Option("--theme <theme>", "by default the reader's own").choices(["light", "dark"]))
  .addOption(
    new Option("--end <name>", "end this person's sessions and unused links in the org").conflicts([
      "role",
      "name",
      "allowKeys",
      "theme",
    ]),
  )
  .action(
    withClient(async (client, options: Options) => {
      const { name, allowKeys, theme, end } = options;
      if (end !== undefined) {
        await client.console.endSessionsOf(end);
        return printOutcome(`${end} has no session or link any more.`, { name: end, ended: true }, options);
      }
      const role = options.role ?? (options.org ? "admin" : (await client.me()).role);
      const link = await client.console.createLink({ role, name, allow_keys: allowKeys, theme });
      printOutcome(link.url, link, options);
      if (!options.json) note(`It signs in once, as ${role}, until ${link.expires_at}.`);
    }),
  );
