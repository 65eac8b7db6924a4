// A receiver's owner reads these texts. Node's own messages hold addresses, so none is passed on.

export class SendError extends Error {
  /** Inturn's trouble, which is not counted against the webhook. */
  readonly ownFault: boolean;

  constructor(message: string, ownFault = false) {
    super(message);
    this.ownFault = ownFault;
  }
}

export const STOPPING = new SendError("The sender stopped before an answer came.", true);
export const ONLY_HTTP2 = "The server speaks only HTTP/2. Deliveries use HTTP/1.1: turn that on there too.";

const CLOSED = "The connection was closed before an answer came.";
const UNREACHABLE = "The host cannot be reached: there is no route to it.";
export const UNTRUSTED_CERTIFICATE =
  "The TLS certificate is not from a trusted authority, or its intermediate certificates are missing.";
const SELF_SIGNED =
  "The TLS certificate is self-signed. Use one from a trusted authority, or give it to this webhook as `tls.ca`.";
const NOT_TLS = "The server does not speak TLS on this port. Check the URL's scheme and port.";
const OLD_TLS = "The server speaks only a TLS version older than 1.2, which is unsafe. Turn on TLS 1.2 or 1.3 there.";
const REFUSED_CERTIFICATE = "The server does not accept the client certificate in this webhook's `tls`.";

const EXPLANATIONS: Record<string, string> = {
  ECONNREFUSED: "The connection was refused: nothing listens on that port, or a firewall rejects it.",
  ECONNRESET: CLOSED,
  ECONNABORTED: CLOSED,
  EPIPE: CLOSED,
  ETIMEDOUT: "The connection timed out.",
  EHOSTUNREACH: UNREACHABLE,
  ENETUNREACH: UNREACHABLE,
  EADDRNOTAVAIL: UNREACHABLE,
  EAFNOSUPPORT: UNREACHABLE,
  CERT_HAS_EXPIRED: "The TLS certificate has expired. Renew it.",
  CERT_NOT_YET_VALID: "The TLS certificate is not valid yet.",
  ERR_TLS_CERT_ALTNAME_INVALID: "The TLS certificate is for another host name.",
  DEPTH_ZERO_SELF_SIGNED_CERT: SELF_SIGNED,
  SELF_SIGNED_CERT_IN_CHAIN: UNTRUSTED_CERTIFICATE,
  UNABLE_TO_VERIFY_LEAF_SIGNATURE: UNTRUSTED_CERTIFICATE,
  UNABLE_TO_GET_ISSUER_CERT: UNTRUSTED_CERTIFICATE,
  UNABLE_TO_GET_ISSUER_CERT_LOCALLY: UNTRUSTED_CERTIFICATE,
  ERR_SSL_WRONG_VERSION_NUMBER: NOT_TLS,
  ERR_SSL_PACKET_LENGTH_TOO_LONG: NOT_TLS,
  ERR_SSL_UNSUPPORTED_PROTOCOL: OLD_TLS,
  ERR_SSL_TLSV1_ALERT_PROTOCOL_VERSION: OLD_TLS,
  ERR_SSL_TLSV1_ALERT_NO_APPLICATION_PROTOCOL: ONLY_HTTP2,
  ERR_SSL_TLSV13_ALERT_CERTIFICATE_REQUIRED:
    "The server wants a client certificate. Give this webhook one, with its key, in `tls`.",
  // Before TLS 1.3 a server has no alert of its own for a missing certificate.
  ERR_SSL_SSLV3_ALERT_HANDSHAKE_FAILURE:
    "The server ended the TLS handshake. It wants a client certificate, which goes in this webhook's `tls`, or it offers only outdated ciphers.",
  ERR_SSL_SSLV3_ALERT_CERTIFICATE_EXPIRED: "The client certificate in this webhook's `tls` has expired. Renew it.",
  ERR_SSL_SSLV3_ALERT_BAD_CERTIFICATE: REFUSED_CERTIFICATE,
  ERR_SSL_SSLV3_ALERT_CERTIFICATE_REVOKED: REFUSED_CERTIFICATE,
  ERR_SSL_SSLV3_ALERT_CERTIFICATE_UNKNOWN: REFUSED_CERTIFICATE,
  ERR_SSL_SSLV3_ALERT_UNSUPPORTED_CERTIFICATE: REFUSED_CERTIFICATE,
  ERR_SSL_TLSV1_ALERT_UNKNOWN_CA: REFUSED_CERTIFICATE,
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
  // OpenSSL 3.2 renamed these alerts.
  const known = EXPLANATIONS[code.replace("SSL/TLS_ALERT", "SSLV3_ALERT")];
  return new SendError(known ?? `${/SSL|TLS|CERT/.test(code) ? "The TLS handshake" : "The request"} failed (${code}).`);
}
