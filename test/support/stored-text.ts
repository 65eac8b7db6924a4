import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { query } from "./postgres.js";

/** All that a thief would get: every byte of a data folder, or every row of a PostgreSQL database. */
export async function storedText({ dataDir, databaseUrl }: { dataDir: string; databaseUrl?: string }) {
  if (!databaseUrl) {
    // Closing a file ends the locks that this process holds on it, and those are kept in the two that are left out.
    const names = readdirSync(dataDir).filter((name) => !/-shm$|lock/.test(name));
    return names.map((name) => readFileSync(join(dataDir, name), "latin1")).join();
  }
  const listing = "select format('%I.%I', schemaname, relname) as name from pg_stat_user_tables";
  const rows = (await query(databaseUrl, listing)).map(({ name }) => `select t::text from ${name} t`);
  return JSON.stringify(await query(databaseUrl, rows.join(" union all ")));
}
