import { initial } from "./001-initial.js";
import { interruptions } from "./002-interruptions.js";

/** The script at index N takes an inbox from format N to the next. A new inbox runs them all, so it cannot differ. */
const FORMATS = [initial, interruptions];

/** The format is kept in a table, not in `user_version`, because the database may be the application's own. */
export const SETTINGS_TABLE = "inturn_inbox_settings";
export const READ_FORMAT = `select value from ${SETTINGS_TABLE} where name = 'format'`;

/** The SQL that brings an inbox up to date, to be run in one transaction. Empty if it is up to date. */
export function migrationScript(storedFormat: string | undefined, database: "sqlite" | "postgres"): string {
  const found = Number(storedFormat ?? 0);
  if (found === FORMATS.length) return "";
  if (!(found < FORMATS.length)) {
    throw new Error(
      `This inbox has format ${storedFormat}, and this release of Inturn reads up to format ${FORMATS.length}. Upgrade Inturn; the inbox is unchanged.`,
    );
  }
  const scripts = FORMATS.slice(found).map((format) => format(database));
  const record =
    found === 0
      ? `insert into ${SETTINGS_TABLE} values ('format', '${FORMATS.length}'), ('created_at', '${new Date().toISOString()}')`
      : `update ${SETTINGS_TABLE} set value = '${FORMATS.length}' where name = 'format'`;
  return [...scripts, record].join("\n");
}
