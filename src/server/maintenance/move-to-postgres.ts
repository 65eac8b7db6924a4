import { existsSync, writeFileSync } from "node:fs";
import { Cipher } from "../../store/core/cipher.js";
import { WrongEncryptionKey } from "../../store/core/encryption-key.js";
import type { Connection } from "../../store/core/transaction.js";
import { copyToPostgres, type OnProgress } from "../../store/maintenance/copy-to-postgres.js";
import { withPostgres, withSqlite } from "../../store/maintenance/exclusive.js";
import { connectionOn } from "../../store/postgres/connection.js";
import { findEncryptionKey, flush, pathsIn, requireDatabaseFile } from "../data-folder.js";
import type { Settings } from "../settings.js";
import { withFolderLocked } from "./installation.js";

const notEmpty = () =>
  new Error(
    "The target already has Inturn's tables. Name an empty database or, if nothing in them is needed, run `drop schema inturn cascade` there.",
  );

const generationOf = async ({ db }: Connection) =>
  (await db.selectFrom("meta").select("generation").executeTakeFirstOrThrow()).generation;

/** Gives the number of rows copied, or nothing if an earlier run has moved them. */
export function moveToPostgres(settings: Settings, url: string, onProgress: OnProgress): Promise<number | undefined> {
  const { dataDir } = settings;
  const file = requireDatabaseFile(dataDir);
  const cipher = new Cipher(findEncryptionKey({ ...settings, databaseUrl: undefined }));
  const { moved } = pathsIn(dataDir);

  return withFolderLocked(dataDir, () =>
    withSqlite(file, cipher, (source) =>
      withPostgres(url, cipher, async (query, wasEmpty) => {
        if (!wasEmpty) {
          const isSame = (await generationOf(source.connection)) === (await generationOf(connectionOn(query)));
          if (isSame && existsSync(moved)) return undefined;
          throw notEmpty();
        }
        const rows = await copyToPostgres(source.native, query, onProgress);
        // Before the commit, so that there is no moment at which both copies could be served.
        writeFileSync(moved, "`inturn migrate` has moved this folder's data to PostgreSQL.\n", { flush: true });
        flush(dataDir);
        return rows;
      }).catch((error) => {
        throw error instanceof WrongEncryptionKey ? notEmpty() : error;
      }),
    ),
  );
}
