import { randomUUID } from "node:crypto";
import pg from "pg";
import { inject } from "vitest";
import { programs } from "./programs.js";

export const hasPostgres = programs.PostgreSQL !== undefined;

declare module "vitest" {
  interface ProvidedContext {
    postgresUrl: string;
  }
}

/** Runs one statement on a connection of its own, and gives its rows. */
export async function query(url: string, text: string, values?: unknown[]) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** Gives the URL of a new, empty database, by default in the cluster that the whole suite shares. */
export async function createDatabase(clusterUrl: string = inject("postgresUrl")) {
  const name = `test_${randomUUID().replaceAll("-", "")}`;
  await query(clusterUrl, `create database ${name}`);
  return new URL(name, clusterUrl).href;
}
