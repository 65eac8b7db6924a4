import { Command } from "commander";
import { POSTGRES_URL } from "../../protocol/postgres-url.js";
import { dataDirOption } from "../connection.js";
import { localSettings } from "../local-settings.js";
import { clearProgress, showProgress } from "../progress.js";
import { note, plural, print } from "../terminal.js";

/** A bar on a terminal, and otherwise a line for each tenth. */
function reportProgress() {
  let tenthsShown = 0;
  return (table: string, copied: number, total: number) => {
    const label = `${copied.toLocaleString("en-US")} of ${plural(total, "row")} (${table})`;
    showProgress(label, copied / total);
    const tenths = Math.floor((copied / total) * 10);
    if (!process.stderr.isTTY && tenths > tenthsShown) note(label);
    tenthsShown = tenths;
  };
}

export const migrateCommand = new Command("migrate")
  .summary("move from SQLite to PostgreSQL")
  .description("Move a SQLite installation, whole, into an empty PostgreSQL database. Stop the server first.")
  .option("--to <url>", "the postgres:// URL, in place of INTURN_DATABASE_URL; PGPASSWORD keeps a password out of it")
  .addOption(dataDirOption())
  .action(async ({ to, ...flags }: { to?: string; dataDir?: string }) => {
    const settings = await localSettings(flags);
    const url = (to ?? settings.databaseUrl)?.trim() ?? "";
    if (!POSTGRES_URL.test(url)) throw new Error("--to must be a URL like postgres://user@host/database.");
    const { moveToPostgres } = await import("../../server/maintenance/move-to-postgres.js");
    const rows = await moveToPostgres(settings, url, reportProgress()).finally(clearProgress);
    const key = settings.encryptionKey
      ? "the same INTURN_ENCRYPTION_KEY"
      : "INTURN_ENCRYPTION_KEY set to the text of encryption.key";
    print(
      rows === undefined ? "An earlier run has moved everything already." : `Moved ${plural(rows, "row")}.`,
      `Start the server with INTURN_DATABASE_URL and ${key}.`,
    );
  });
