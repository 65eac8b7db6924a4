import { open } from "node:fs/promises";
import { addAbortSignal, type Readable } from "node:stream";
import { LIMITS } from "../protocol/limits.js";

export interface Row {
  /** Counted from 1, as editors do. */
  line: number;
  text: string;
  value: Record<string, unknown>;
}

export interface BadRow {
  line: number;
  problem: string;
}

/** The lines that one read of the input completed, and the share of the input read so far, if its size is known. */
export interface RowGroup {
  rows: (Row | BadRow)[];
  share: number | undefined;
}

const NEWLINE = 0x0a;
const READ_BYTES = 1024 * 1024;
/** Room for the largest event, written with white space. */
const MAX_LINE_BYTES = 4 * LIMITS.eventBytes;
const ONE_PER_LINE = "Write one whole JSON object on each line; `jq -c` does that, and `jq -c '.[]'` for an array.";

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** Never quotes the line, which may hold a secret. */
export function parseLine(given: string, line: number): Row | BadRow | undefined {
  const text = given.trim();
  if (text === "") return undefined;
  try {
    const value = JSON.parse(text);
    return text.startsWith("{") ? { line, text, value } : { line, problem: `It is not an object. ${ONE_PER_LINE}` };
  } catch {
    return { line, problem: `It is not valid JSON. ${ONE_PER_LINE}` };
  }
}

function parseRow(bytes: Buffer, line: number): Row | BadRow | undefined {
  if (bytes.length > MAX_LINE_BYTES) return { line, problem: `It is longer than 4 MiB. ${ONE_PER_LINE}` };
  try {
    return parseLine(utf8.decode(bytes), line);
  } catch {
    return { line, problem: "It is not UTF-8. Save the file as UTF-8." };
  }
}

async function openInput(path: string): Promise<{ stream: Readable; size: number }> {
  if (path === "-") return { stream: process.stdin, size: 0 };
  const file = await open(path);
  return { stream: file.createReadStream({ highWaterMark: READ_BYTES }), size: (await file.stat()).size };
}

/** Reads JSON Lines from a file, or from standard input for `-`. Rows come as soon as they are there. */
export async function* readJsonLines(path: string, signal?: AbortSignal): AsyncGenerator<RowGroup> {
  const { stream, size } = await openInput(path);
  if (signal) addAbortSignal(signal, stream);
  let unfinished: Buffer = Buffer.alloc(0);
  let bytesRead = 0;
  let line = 0;
  const group = (lines: Buffer[]) => ({
    rows: lines.flatMap((bytes) => parseRow(bytes, ++line) ?? []),
    share: size ? bytesRead / size : undefined,
  });
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    bytesRead += chunk.length;
    unfinished = Buffer.concat([unfinished, chunk]);
    const lines = [];
    for (let end = unfinished.indexOf(NEWLINE); end !== -1; end = unfinished.indexOf(NEWLINE)) {
      lines.push(unfinished.subarray(0, end));
      unfinished = unfinished.subarray(end + 1);
    }
    yield group(lines);
    if (unfinished.length > MAX_LINE_BYTES) break;
  }
  yield group([unfinished]);
}
