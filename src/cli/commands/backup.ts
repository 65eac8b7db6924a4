import { resolve } from "node:path";
import { Command } from "commander";
import { dataDirOption } from "../connection.js";
import { localSettings } from "../local-settings.js";
import { print } from "../terminal.js";

export const backupCommand = new Command("backup")
  .description("copy the SQLite database, also while the server runs")
  .argument("<file>", "the new file")
  .addOption(dataDirOption())
  .action(async (file: string, flags: { dataDir?: string }) => {
    const { backUp } = await import("../../server/maintenance/backup.js");
    await backUp(await localSettings(flags), resolve(file));
    print(
      `Backed up to ${file}. Put it back with \`inturn restore\`.`,
      "The encryption key (encryption.key or INTURN_ENCRYPTION_KEY) is not in it and must be saved apart: without that key the backup cannot be restored.",
    );
  });
