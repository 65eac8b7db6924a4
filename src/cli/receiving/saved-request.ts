export interface SavedRequest {
  headers: Headers;
  body: Buffer;
}

const REQUEST_LINE = /^[A-Z]+ \S+ HTTP\/[\d.]+$/;
const HEADER = /^([\w!#$%&'*+.^`|~-]+):([^\0]*)$/;

export function readHeaderLines(lines: string[]): Headers {
  const headers = new Headers();
  for (const [index, line] of lines.entries()) {
    if (index === 0 && REQUEST_LINE.test(line.trim())) continue;
    const [, name, value = ""] = HEADER.exec(line.trim()) ?? [];
    if (!name) throw new Error(`Header line ${index + 1} does not read "name: value". For a body alone, add --header.`);
    headers.append(name, value);
  }
  return headers;
}

/** Reads headers, an empty line and a body, with either kind of line ending. */
export function readSavedRequest(file: Buffer): SavedRequest {
  const [head, lines = ""] = /^(?:\xef\xbb\xbf)?\s*(\S[\s\S]*?)\r?\n\r?\n/.exec(file.toString("latin1")) ?? [];
  if (!head)
    throw new Error("A saved request is its headers, an empty line and its body. For a body alone, add --header.");
  return { headers: readHeaderLines(lines.split("\n")), body: file.subarray(head.length) };
}
