#!/usr/bin/env node
import { Command } from "commander";
import { version } from "../server/version.js";
import { backupCommand } from "./commands/backup.js";
import { consoleCommand } from "./commands/console.js";
import { deliveriesCommand } from "./commands/deliveries.js";
import { demoCommand } from "./commands/demo.js";
import { devCommand } from "./commands/dev.js";
import { eventsCommand } from "./commands/events.js";
import { importCommand } from "./commands/import.js";
import { keysCommand } from "./commands/keys.js";
import { listenCommand } from "./commands/listen.js";
import { migrateCommand } from "./commands/migrate.js";
import { orgsCommand } from "./commands/orgs.js";
import { receiveCommand } from "./commands/receive.js";
import { recoverCommand } from "./commands/recover.js";
import { rejectedCommand } from "./commands/rejected.js";
import { restoreCommand } from "./commands/restore.js";
import { rotateEncryptionKeyCommand } from "./commands/rotate-encryption-key.js";
import { sendCommand } from "./commands/send.js";
import { serveCommand } from "./commands/serve.js";
import { usageCommand } from "./commands/usage.js";
import { verifyCommand } from "./commands/verify.js";
import { webhooksCommand } from "./commands/webhooks.js";
import { describeFailure } from "./failure.js";
import { dropServiceLinks } from "./service-links.js";
import { note } from "./terminal.js";

// Every command's file is loaded at each start, so each imports its heavy modules inside its action.
const program = new Command("inturn")
  .description("Self-hosted webhooks: signed, in order, retried for days and never lost.")
  .version(version)
  .addCommand(serveCommand)
  .addCommand(devCommand)
  .addCommand(demoCommand)
  .addCommand(listenCommand)
  .addCommand(sendCommand)
  .addCommand(receiveCommand)
  .addCommand(verifyCommand)
  .addCommand(eventsCommand)
  .addCommand(rejectedCommand)
  .addCommand(webhooksCommand)
  .addCommand(deliveriesCommand)
  .addCommand(recoverCommand)
  .addCommand(usageCommand)
  .addCommand(orgsCommand)
  .addCommand(keysCommand)
  .addCommand(importCommand)
  .addCommand(consoleCommand)
  .addCommand(backupCommand)
  .addCommand(restoreCommand)
  .addCommand(migrateCommand)
  .addCommand(rotateEncryptionKeyCommand);

// A reader that has had enough, as in `inturn events | head`, is no failure.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
  process.exit();
});

dropServiceLinks(process.env);

try {
  await program.parseAsync();
} catch (error) {
  note(`error: ${describeFailure(error)}`);
  process.exitCode = 1;
}
