export type OnMessage = (head: string, body: Buffer) => void;

const END_OF_HEAD = Buffer.from("\r\n\r\n");
const LAST_CHUNK = Buffer.from("0\r\n\r\n");
const CONTENT_LENGTH = /\r\ncontent-length: *(\d+)/i;
const CHUNKED = /\r\ntransfer-encoding: *chunked/i;

/**
 * Gives a socket's `data` listener that cuts the bytes into HTTP/1.1 messages. It costs a fraction of `node:http`,
 * which matters because it shares the cores with what is measured. Peers never pipeline here, so a message ends
 * where a read ends. A chunked body keeps its framing: nothing here reads one.
 */
export function frameMessages(onMessage: OnMessage) {
  let parts: Buffer[] = [];
  let missing = 0;
  return (chunk: Buffer) => {
    parts.push(chunk);
    missing -= chunk.length;
    if (missing > 0) return;

    const bytes = parts.length === 1 ? chunk : Buffer.concat(parts);
    const headLength = bytes.indexOf(END_OF_HEAD);
    if (headLength < 0) return;
    const head = bytes.toString("latin1", 0, headLength);
    const body = bytes.subarray(headLength + END_OF_HEAD.length);
    const length = CONTENT_LENGTH.exec(head)?.[1];
    if (length === undefined) {
      if (CHUNKED.test(head) && !body.subarray(-LAST_CHUNK.length).equals(LAST_CHUNK)) return;
    } else {
      missing = Number(length) - body.length;
      if (missing > 0) return;
      if (missing < 0) throw new Error("The peer pipelined its messages, which the benchmark cannot read.");
    }
    parts = [];
    missing = 0;
    onMessage(head, body);
  };
}

export function headersOf(head: string): Record<string, string> {
  const lines = head.split("\r\n").slice(1);
  return Object.fromEntries(
    lines.map((line) => {
      const colon = line.indexOf(":");
      return [line.slice(0, colon).toLowerCase(), line.slice(colon + 1).trim()];
    }),
  );
}
