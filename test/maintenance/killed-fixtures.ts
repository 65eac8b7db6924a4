import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";

export const SECRET_PATHS = {
  chat: "/services/T1/B2/chat-token-0001?key=query-token-0002",
  deleted: "/hooks/deleted-token-0003",
};

export const killedFixture = (name: string) => new URL(`../fixtures/killed-0.1.0/${name}.gz`, import.meta.url);
export const readKilledFixture = (name: string) => gunzipSync(readFileSync(killedFixture(name)));

export function unpackInto(folder: string, ...names: string[]) {
  for (const name of names) writeFileSync(join(folder, name), readKilledFixture(name));
  return folder;
}
