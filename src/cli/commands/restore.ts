import { resolve } from "node:path";
import { Command } from "commander";
import { dataDirOption } from "../connection.js";
import { localSettings } from "../local-settings.js";
import { plural, print } from "../terminal.js";

export const restoreCommand = new Command("restore")
  .summary("put a backup back")
  .description(
    "Put a backup back, and move its counters past all that receivers may have seen since. Stop the server first.",
  )
  .argument("[file]", "a file from `inturn backup`")
  .option("--in-place", "only move the counters, in a database that other tools have restored, such as pg_restore")
  .addOption(dataDirOption())
  .action(async (file: string | undefined, { inPlace = false, ...flags }: { inPlace?: boolean; dataDir?: string }) => {
    if (inPlace === (file !== undefined)) {
      throw new Error("Name a backup file or, for a database that is restored already, pass --in-place.");
    }
    const { restore, restoreInPlace } = await import("../../server/maintenance/backup.js");
    const settings = await localSettings(flags);
    const { skippedSequences, replaced } = await (file === undefined
      ? restoreInPlace(settings)
      : restore(settings, resolve(file)));
    print(
      `Restored. Each webhook skips ${plural(skippedSequences, "sequence number")}, and older feed cursors get 410.`,
      "Repeat the key revocations, secret rotations, deletions and erasures that were made after the backup.",
    );
    if (replaced) print(`The database that was there is now ${replaced}. Delete it when you no longer need it.`);
  });
