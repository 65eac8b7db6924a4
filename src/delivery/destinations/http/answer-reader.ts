// Node's and undici's parsers refuse answers that curl and browsers take, such as one with a space in a header's name.
// The receiver has the event by then, so a refusal would send it again and again and hold up its whole queue. An
// attempt needs only the status, a few headers and the start of the body, and this reads those from any answer.

import { ONLY_HTTP2, SendError } from "../../network/send-errors.js";

/** An answer is read this far, interim answers and headers included. A status that has come by then stands. */
const MAX_ANSWER_BYTES = 128 * 1024;
/** The rest of a longer line is passed over. */
const MAX_LINE_BYTES = 4096;
/** Longer headers than common clients accept count as sloppy. */
const TIDY_HEAD_BYTES = 16 * 1024;
const LINE_FEED = 0x0a;

const STATUS_LINE = /^HTTP\/(\d(?:\.\d)?)[ \t]+([1-9]\d\d)(?!\d)/i;
const TIDY_HEADER = /^[\w!#$%&'*+.^`|~-]+:[\t\x20-\x7e\x80-\xff]*\r$/;
const CHUNK_SIZE = /^[\da-f]{1,8}(?![\da-f])/i;

type Part = "status" | "headers" | "body" | "chunk size" | "chunk" | "chunk end" | "trailers" | "end";

/** An HTTP/2 server begins with a short SETTINGS (4) or GOAWAY (7) frame, whatever it was sent. */
function isHttp2Frame(bytes: Buffer): boolean {
  return bytes[0] === 0 && bytes[1] === 0 && (bytes[3] === 4 || bytes[3] === 7);
}

/** Reads one answer to a POST, from pieces of any size, in bounded memory. */
export class AnswerReader {
  /** The final status, once its line has come. */
  statusCode: number | null = null;
  retryAfter: string | undefined;
  location: string | undefined;
  /** How long the receiver says that it keeps an idle connection. */
  keepAliveMs: number | undefined;
  /** The start of the body. */
  body: Buffer | undefined;
  bytesRead = 0;
  /** False after a sloppy answer too: where that ends is in doubt, and its rest could pass for the next answer. */
  isConnectionReusable = true;

  readonly #keptBytes: number;
  #part: Part = "status";
  #line = "";
  #headBytes = 0;
  #staysOpen = false;
  #isChunked = false;
  /** What is left of the body or chunk. A body of no stated length ends with the connection. */
  #remaining = Infinity;

  constructor(keptBytes: number) {
    this.#keptBytes = keptBytes;
  }

  get hasHeaders(): boolean {
    return this.#part !== "status" && this.#part !== "headers";
  }

  /** Gives true once there is no more to read. Throws a SendError if no final status can come. */
  read(bytes: Buffer): boolean {
    if (this.bytesRead === 0 && isHttp2Frame(bytes)) throw new SendError(ONLY_HTTP2);
    this.bytesRead += bytes.length;
    let at = 0;
    while (at < bytes.length && this.#part !== "end")
      at = this.#part === "body" || this.#part === "chunk" ? this.#readBody(bytes, at) : this.#readLine(bytes, at);
    if (at < bytes.length) this.isConnectionReusable = false;
    if (this.#part !== "end" && this.bytesRead > MAX_ANSWER_BYTES) {
      if (this.statusCode === null)
        throw new SendError(`The answer has no final status in its first ${MAX_ANSWER_BYTES / 1024} KiB.`);
      this.#giveUp();
    }
    return this.#part === "end";
  }

  #readBody(bytes: Buffer, from: number): number {
    const to = Math.min(bytes.length, from + this.#remaining);
    const room = this.#keptBytes - (this.body?.length ?? 0);
    if (room > 0) {
      // Copied, so that a few kept bytes do not hold on to all that the socket read.
      const piece = bytes.subarray(from, Math.min(to, from + room));
      this.body = Buffer.concat(this.body ? [this.body, piece] : [piece]);
    }
    this.#remaining -= to - from;
    if (this.#remaining === 0) this.#part = this.#part === "chunk" ? "chunk end" : "end";
    return to;
  }

  #readLine(bytes: Buffer, from: number): number {
    const lineFeed = bytes.indexOf(LINE_FEED, from);
    const to = lineFeed === -1 ? bytes.length : lineFeed;
    const line = this.#line + bytes.toString("latin1", from, Math.min(to, from + MAX_LINE_BYTES - this.#line.length));
    if (!this.hasHeaders) this.#headBytes += to - from;
    this.#line = lineFeed === -1 ? line : "";
    if (lineFeed === -1) return to;
    if (!line.endsWith("\r")) this.isConnectionReusable = false;
    this.#takeLine(line);
    return to + 1;
  }

  #takeLine(line: string): void {
    const isBlank = line === "\r" || line === "";
    switch (this.#part) {
      case "status":
        if (!isBlank) this.#takeStatus(line);
        break;
      case "headers":
        if (isBlank) this.#endHeaders();
        else if (this.statusCode !== null) this.#takeHeader(line);
        break;
      case "chunk size":
        this.#remaining = Number.parseInt(CHUNK_SIZE.exec(line)?.[0] ?? "", 16);
        if (Number.isNaN(this.#remaining)) this.#giveUp();
        else this.#part = this.#remaining === 0 ? "trailers" : "chunk";
        break;
      case "chunk end":
        if (isBlank) this.#part = "chunk size";
        else this.#giveUp();
        break;
      case "trailers":
        if (isBlank) this.#part = "end";
    }
  }

  #takeStatus(line: string): void {
    const [, version, digits] = STATUS_LINE.exec(line) ?? [];
    const status = Number(digits);
    if (!digits) throw new SendError("The answer is not valid HTTP/1.1. Check the URL's scheme and port.");
    if (status === 101)
      throw new SendError("The server tried to switch protocols. It must answer with a final status.");
    // Nothing asked for a `100 Continue`.
    if (status === 100) this.isConnectionReusable = false;
    if (status >= 200) this.statusCode = status;
    this.#staysOpen = version === "1.1";
    this.#part = "headers";
  }

  #takeHeader(line: string): void {
    if (!TIDY_HEADER.test(line)) this.isConnectionReusable = false;
    const colon = line.indexOf(":");
    const value = line.slice(colon + 1).trim();
    switch (line.slice(0, Math.max(colon, 0)).toLowerCase()) {
      case "content-length":
        if (this.#remaining !== Infinity) this.isConnectionReusable = false;
        this.#remaining = /^\d{1,15}$/.test(value) ? Number(value) : Infinity;
        break;
      case "transfer-encoding":
        this.#isChunked = /chunked$/i.test(value);
        if (!this.#isChunked) this.isConnectionReusable = false;
        break;
      case "connection":
        if (/close/i.test(value)) this.isConnectionReusable = false;
        if (/keep-alive/i.test(value)) this.#staysOpen = true;
        break;
      case "keep-alive": {
        const seconds = /timeout=(\d+)/i.exec(value)?.[1];
        if (seconds) this.keepAliveMs = Number(seconds) * 1000;
        break;
      }
      case "retry-after":
        this.retryAfter ??= value;
        break;
      case "location":
        this.location ??= value;
    }
  }

  #endHeaders(): void {
    if (this.statusCode === null) {
      this.#part = "status";
      return;
    }
    const hasLength = this.#remaining !== Infinity;
    const statesBody = this.#isChunked || (hasLength && this.#remaining > 0);
    const mustBeEmpty = this.statusCode === 204 || this.statusCode === 304;
    const isEndInDoubt = mustBeEmpty ? statesBody : this.#isChunked === hasLength;
    if (isEndInDoubt || !this.#staysOpen || this.#headBytes > TIDY_HEAD_BYTES) this.isConnectionReusable = false;
    if (mustBeEmpty || (hasLength && !statesBody)) this.#part = "end";
    else this.#part = this.#isChunked ? "chunk size" : "body";
  }

  #giveUp(): void {
    this.isConnectionReusable = false;
    this.#part = "end";
  }
}
