import type { Command } from "commander";
import { type Client, InturnError, type Org } from "../../client/index.js";
import { LIMITS } from "../../protocol/limits.js";
import { commaList } from "../arguments.js";
import { confirm, yesOption } from "../confirm.js";
import { clientCommand, type WithShared, withClient } from "../connection.js";
import { type Columns, type OutputOptions, printList, printOutcome, printRecord } from "../output.js";

interface OrgOptions extends OutputOptions {
  name?: string;
  adminEmails?: string[];
  allowPrivate?: boolean;
}

const columns: Columns<Org> = {
  UID: (org) => org.uid,
  "ORG ID": (org) => org.org_id,
  NAME: (org) => org.name,
  "ALLOW PRIVATE": (org) => (org.allow_private ? "yes" : "no"),
  "ADMIN EMAILS": (org) => org.admin_emails,
};

function withOrgSettings(command: Command): Command {
  return command
    .argument("<uid>", "your own name for it")
    .option("--name <name>", "its name for people")
    .option("--admin-emails <addresses>", "who is mailed about failing webhooks; '' for nobody", commaList)
    .option("--allow-private", "let its webhooks reach INTURN_ALLOW_NETWORKS")
    .option("--no-allow-private", "hold its webhooks to public addresses");
}

async function putOrg(client: Client, options: OrgOptions, uid: string, defaultName: string): Promise<void> {
  const { name = defaultName, adminEmails, allowPrivate } = options;
  printRecord(await client.orgs.put(uid, { name, admin_emails: adminEmails, allow_private: allowPrivate }), options);
}

export const orgsCommand = clientCommand("orgs").description("list, create, change and delete orgs");

orgsCommand
  .command("list", { isDefault: true })
  .description("list orgs (the default)")
  .option("--search <text>", "part of a uid or name")
  .action(
    withClient(async (client, options: WithShared<{ search?: string }>) => {
      const orgs = client.orgs.list({ search: options.search, limit: LIMITS.pageItems });
      await printList(orgs, { columns, empty: "No orgs found." }, options);
    }),
  );

withOrgSettings(orgsCommand.command("create").description("create an org")).action(
  withClient(async (client, options: OrgOptions, uid: string) => {
    const existing = await client.orgs.get(uid).catch((error) => {
      if (!(error instanceof InturnError && error.problem?.status === 404)) throw error;
    });
    if (existing) throw new Error(`The org ${uid} exists already. \`inturn orgs update\` changes it.`);
    await putOrg(client, options, uid, uid);
  }),
);

orgsCommand
  .command("show")
  .description("show an org")
  .argument("<uid>")
  .action(withClient(async (client, options, uid: string) => printRecord(await client.orgs.get(uid), options)));

withOrgSettings(orgsCommand.command("update").description("change the settings that you name")).action(
  withClient(async (client, options: OrgOptions, uid: string) => {
    await putOrg(client, options, uid, (await client.orgs.get(uid)).name);
  }),
);

orgsCommand
  .command("delete")
  .description("delete an org with its keys, webhooks and events")
  .argument("<uid>")
  .addOption(yesOption())
  .action(
    withClient(async (client, options: WithShared<{ yes?: boolean }>, uid: string) => {
      await confirm(`delete the org ${uid} with its keys, webhooks and events`, options);
      await client.orgs.delete(uid);
      printOutcome(`Deleted ${uid}.`, { uid, deleted: true }, options);
    }),
  );
