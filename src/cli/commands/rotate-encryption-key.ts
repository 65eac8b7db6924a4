import { Command } from "commander";
import { dataDirOption } from "../connection.js";
import { localSettings } from "../local-settings.js";
import { print } from "../terminal.js";

export const rotateEncryptionKeyCommand = new Command("rotate-encryption-key")
  .summary("encrypt the stored secrets with a new key")
  .description(
    "Encrypt the stored secrets with INTURN_NEW_ENCRYPTION_KEY or, where the key is in encryption.key, with a generated one. Stop all servers first. If it is interrupted, run it again.",
  )
  .addOption(dataDirOption())
  .action(async (flags: { dataDir?: string }) => {
    const { rotateEncryptionKey } = await import("../../server/maintenance/rotate-key.js");
    const files = await rotateEncryptionKey(await localSettings(flags), process.env.INTURN_NEW_ENCRYPTION_KEY);
    print(
      files
        ? `Rotated. Save the new key, ${files.current}, apart from your backups.`
        : "Rotated. Set INTURN_ENCRYPTION_KEY to the new key on every server.",
      `Earlier backups still need the old key${files ? `, which is now in ${files.retired}` : ""}.`,
    );
  });
