import { Option } from "commander";
import { type Body, InturnError, type Key } from "../../client/index.js";
import { ROLES, type Role, SCOPES_OF_ROLE, type Scope } from "../../protocol/access.js";
import { LIMITS } from "../../protocol/limits.js";
import { commaList, futureInstant } from "../arguments.js";
import { clientCommand, connect, findKey, type WithShared, withClient } from "../connection.js";
import { type Columns, printList, printOutcome, printRecord } from "../output.js";
import { note } from "../terminal.js";

type CreateOptions = WithShared<{ name: string; role?: Role; scopes?: Scope[]; expires?: string; local?: boolean }>;
type NewKey = Body<"createKey">;

const columns: Columns<Key> = {
  ID: (key) => key.id,
  NAME: (key) => key.name,
  ROLE: (key) => key.role,
  ORG: (key) => key.org,
  CREATED: (key) => key.created_at,
  BY: (key) => key.created_by?.name,
  "LAST USED": (key) => key.last_used_at,
  EXPIRES: (key) => key.expires_at,
  SCOPES: (key) => key.scopes,
};

async function createInDatabase(key: NewKey, { dataDir, org }: CreateOptions) {
  const { createKeyInDatabase } = await import("../../server/local-key.js");
  const created = await createKeyInDatabase({ env: process.env, dataDir, org, ...key });
  note("Created the key directly in the database. Set INTURN_API_KEY to use it.");
  return created;
}

async function createKey(options: CreateOptions) {
  // Whoever names an org means a key for that org, and must not be handed one for all of them.
  const { name, org, role = org ? "admin" : "operator", scopes = [...SCOPES_OF_ROLE[role]] } = options;
  const key = { name, role, scopes, expires_at: options.expires };
  if (options.local || !findKey(options)) return createInDatabase(key, options);
  try {
    return await connect(options).keys.create(key);
  } catch (error) {
    // A key that was only found here may be stale, or its server stopped. One that the user set is their choice.
    if (process.env.INTURN_API_KEY || !(error instanceof InturnError) || error.outcomeUnknown) throw error;
    if (error.code !== "unauthorized" && error.code !== "connection_failed") throw error;
    note(error.code === "unauthorized" ? "The server refuses the operator key found here." : "No server answers.");
    return createInDatabase(key, options);
  }
}

export const keysCommand = clientCommand("keys").description("list, create and revoke API keys");

keysCommand
  .command("list", { isDefault: true })
  .description("list keys (the default)")
  .action(
    withClient(async (client, options) => {
      await printList(client.keys.list({ limit: LIMITS.pageItems }), { columns, empty: "No keys found." }, options);
    }),
  );

keysCommand
  .command("create")
  .description("create a key; beside the database this needs no key, and so replaces a lost one")
  .option("--name <name>", "what it is for", "command line")
  .addOption(new Option("--role <role>", "by default operator, or admin with --org").choices(ROLES))
  .option("--scopes <scopes>", "by default all that the role may hold", commaList)
  .option("--expires <time>", "when it stops working: a date, a time, or a duration like 90d", futureInstant)
  .option("--local", "write to the database, without asking a server")
  .action(async function () {
    const options = this.optsWithGlobals<CreateOptions>();
    printRecord(await createKey(options), options);
    note("Save the key now: it is not shown again.");
  });

keysCommand
  .command("revoke")
  .description("revoke a key at once")
  .argument("<id>", "the key's id")
  .action(
    withClient(async (client, options, id: string) => {
      await client.keys.revoke(id);
      printOutcome(`Revoked ${id}.`, { id, revoked: true }, options);
    }),
  );
