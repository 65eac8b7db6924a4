import { createReadStream } from "node:fs";
import { text as readText } from "node:stream/consumers";
import { type JsonText, jsonText, type TypeDeclaration } from "../../client/index.js";
import { sliceDeclarations } from "../../protocol/declaration.js";
import { isJsonObject } from "../../protocol/exact-json.js";
import { NOTICE_DESCRIPTIONS } from "../../protocol/notices.js";

const SHAPE = 'a JSON list like [{"name": "card.verified", "description": "…", "schema": {…}}]';

const asWritten = (text: string | null | undefined): JsonText | null => (text ? jsonText(text) : null);

/** Reads a catalog in the form that `--json` prints. The server judges the declarations themselves. */
export async function readCatalogFile(path: string): Promise<(TypeDeclaration & { name: string })[]> {
  const text = await readText(path === "-" ? process.stdin : createReadStream(path));
  let entries: unknown;
  try {
    entries = JSON.parse(text);
  } catch (error) {
    throw new Error(`${path} is not JSON: ${(error as Error).message}. It must be ${SHAPE}.`);
  }
  if (!Array.isArray(entries) || !entries.every(isJsonObject)) throw new Error(`${path} must be ${SHAPE}.`);
  const texts = sliceDeclarations(text, 2);
  return (
    entries
      .map((entry, at) => ({
        ...(entry as { name: string }),
        schema: asWritten(texts[at]?.schema),
        example: asWritten(texts[at]?.example),
      }))
      // A printed catalog has the notices that were sent so far, which nobody declares.
      .filter(({ name }) => !Object.hasOwn(NOTICE_DESCRIPTIONS, name))
  );
}
