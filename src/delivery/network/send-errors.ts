// A receiver's owner reads these texts. Node's own messages hold addresses, so none is passed on.

export class SendError extends Error {
  /** Inturn's trouble, which is not counted against the webhook. */
  readonly ownFault: boolean;

  constructor(message: string, ownFault = false) {
    super(message);
    this.ownFault = ownFault;
  }
}

const CLOSED = "The connection was closed before an answer came.";
const UNREACHABLE = "The host cannot be reached: there is no route to it.";
const UNTRUSTED = "The TLS certificate is not from a trusted authority, or its intermediate certificates are missing.";
const SELF_SIGNED = "The TLS certificate is self-signed. Use one from a trusted authority.";
const NOT_TLS = "The server does not speak TLS on this port. Check the URL's scheme and port.";
const NOT_HTTP = "The answer is not valid HTTP/1.1. Check the URL's scheme and port.";

const EXPLANATIONS: Record<string, string> = {
  ECONNREFUSED: "The connection was refused: nothing listens on that port, or a firewall rejects it.",
  ECONNRESET: CLOSED,
  ECONNABORTED: CLOSED,
  EPIPE: CLOSED,
  UND_ERR_SOCKET: CLOSED,
  ETIMEDOUT: "The connection timed out.",
  EHOSTUNREACH: UNREACHABLE,
  ENETUNREACH: UNREACHABLE,
  EADDRNOTAVAIL: UNREACHABLE,
  EAFNOSUPPORT: UNREACHABLE,
  CERT_HAS_EXPIRED: "The TLS certificate has expired. Renew it.",
  CERT_NOT_YET_VALID: "The TLS certificate is not valid yet.",
  ERR_TLS_CERT_ALTNAME_INVALID: "The TLS certificate is for another host name.",
  DEPTH_ZERO_SELF_SIGNED_CERT: SELF_SIGNED,
  SELF_SIGNED_CERT_IN_CHAIN: UNTRUSTED,
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: UNTRUSTED,
  UNABLE_TO_GET_ISSUER_CERT: UNTRUSTED,
  UNABLE_TO_GET_ISSUER_CERT_LOCALLY: UNTRUSTED,
  ERR_SSL_WRONG_VERSION_NUMBER: NOT_TLS,
  ERR_SSL_PACKET_LENGTH_TOO_LONG: NOT_TLS,
  UND_ERR_HEADERS_OVERFLOW: "The answer's headers are too large.",
  UND_ERR_RES_CONTENT_LENGTH_MISMATCH: NOT_HTTP,
};

/** undici reports these as socket errors, and tells them apart only by message. */
const UNEXPECTED_ANSWERS: Record<string, string> = {
  "bad response": "The server sent 100 Continue, which was not asked for. It must answer with the final status.",
  "bad upgrade": "The server tried to switch protocols. It must answer with a final status.",
};

export function errorCode(error: unknown): string {
  return String((error as NodeJS.ErrnoException | undefined)?.code ?? "unknown cause");
}

export function isConnectionClosed(error: unknown): boolean {
  return EXPLANATIONS[errorCode(error)] === CLOSED;
}

function isOutOfSockets(error: unknown): boolean {
  const code = errorCode(error);
  // For IPv6 this code also means that the machine has no such address, which no wait will mend.
  if (code === "EADDRNOTAVAIL") return !(error as { address?: string }).address?.includes(":");
  return ["EMFILE", "ENFILE", "ENOBUFS", "ENOMEM", "EADDRINUSE", "EAGAIN"].includes(code);
}

export function explain(error: unknown): SendError {
  if (error instanceof SendError) return error;
  const code = errorCode(error);
  if (isOutOfSockets(error)) return new SendError(`The sender has run out of sockets or ports (${code}).`, true);
  const { name, message } = error as Error;
  if (name === "HTTPParserError") return new SendError(NOT_HTTP);
  const known = UNEXPECTED_ANSWERS[message] ?? EXPLANATIONS[code];
  return new SendError(known ?? `${/SSL|TLS|CERT/.test(code) ? "The TLS handshake" : "The request"} failed (${code}).`);
}
