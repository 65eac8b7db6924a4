import { Option } from "commander";
import { ROLES, type Role } from "../../protocol/access.js";
import { clientCommand, type WithShared, withClient } from "../connection.js";
import { printOutcome } from "../output.js";
import { note } from "../terminal.js";

export const consoleCommand = clientCommand("console")
  .description("print a single-use link into the console")
  .addOption(new Option("--role <role>", "by default admin with --org, and otherwise your own").choices(ROLES))
  .option("--name <name>", "who it is for, as the audit log will name them")
  .action(
    withClient(async (client, options: WithShared<{ role?: Role; name?: string }>) => {
      const role = options.role ?? (options.org ? "admin" : (await client.me()).role);
      const link = await client.console.createLink({ role, name: options.name });
      printOutcome(link.url, link, options);
      if (!options.json) note(`It signs in once, as ${role}, until ${link.expires_at}.`);
    }),
  );
