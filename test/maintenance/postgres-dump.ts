import { execFile } from "node:child_process";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { programs } from "../support/programs.js";

/** The schema `inturn` as plain SQL, without what only psql or only newer servers understand. */
export async function dumpSchema(url: string, rows = "--column-inserts") {
  const program = join(dirname(programs.PostgreSQL), "pg_dump");
  const { stdout } = await promisify(execFile)(program, ["--schema=inturn", "--no-owner", rows, url], {
    maxBuffer: 2 ** 28,
  });
  return stdout.replace(/^(\\|--|SET transaction_timeout).*\n/gm, "");
}
