// Reads a connection URL as `psql` does, where the driver alone would not: several hosts, TLS when it is on offer, and
// `sslrootcert=system`. Where the driver is stricter than `psql`, by verifying certificates in every mode, it stays so.

const PARTS = /^([a-z]+:\/\/(?:[^/?]*@)?)([^/?]*)([^?]*)\??(.*)$/is;
const TLS_PARAMETERS = ["ssl", "sslmode", "sslrootcert", "sslcert", "sslkey", "sslnegotiation"];
const CONNECT_TIMEOUT_SECONDS = 3;

export interface Host {
  /** A URL of this host alone, for the driver. */
  url: string;
  /** Nothing has said whether to use TLS. It is then used if the server offers it. */
  prefersTls: boolean;
  connectTimeoutMs: number;
}

function spellOutTls(parameters: URLSearchParams): void {
  const mode = parameters.get("sslmode") ?? "";
  if (parameters.get("sslrootcert") === "system") {
    parameters.delete("sslrootcert");
    // Anyone can get a certificate from a public authority, so it proves nothing unless its name is checked.
    if (mode !== "disable") parameters.set("sslmode", "verify-full");
  } else if (["prefer", "require", "verify-ca"].includes(mode) && parameters.get("uselibpqcompat") !== "true") {
    // The driver reads them so too, but prints a warning, and will stop verifying in its next major version.
    parameters.set("sslmode", "verify-full");
  }
}

/** The hosts in the order given, whether they stand before the path or in `?host=`. */
export function hostsOf(url: string): Host[] {
  const [, start = "", authorities = "", path = "", search = ""] = PARTS.exec(url) ?? [];
  const parameters = new URLSearchParams(search);
  spellOutTls(parameters);
  const saysTls = TLS_PARAMETERS.some((name) => parameters.has(name)) || Boolean(process.env.PGSSLMODE);
  const connectTimeoutMs = 1000 * (Number(parameters.get("connect_timeout")) || CONNECT_TIMEOUT_SECONDS);
  const [names, ports] = [parameters.get("host")?.split(","), parameters.get("port")?.split(",")];
  return (names ?? authorities.split(",")).map((host, at) => {
    if (names) parameters.set("host", host);
    if (ports) parameters.set("port", ports[at] ?? (ports[0] as string));
    const isSocket = /^(\/|%2f)/i.test(host || (process.env.PGHOST ?? ""));
    return {
      url: `${start}${names ? authorities : host}${path || "/"}?${parameters}`,
      prefersTls: !saysTls && !isSocket,
      connectTimeoutMs,
    };
  });
}

/** The driver's words for a server that offers no TLS. */
export const NO_TLS = /does not support SSL/;

const REMEDIES: [RegExp, string][] = [
  [
    /SELF_SIGNED|UNABLE_TO_(VERIFY_LEAF|GET_ISSUER)/,
    "Name the certificate of the server's authority in the URL, with sslrootcert=FILE. sslmode=no-verify encrypts without checking who answers.",
  ],
  [
    /ALTNAME_INVALID/,
    "Use a host name that the certificate has. To check only its authority, use sslmode=verify-ca&uselibpqcompat=true with sslrootcert=FILE.",
  ],
  [NO_TLS, "Turn TLS on in the server, or use sslmode=disable on a network that you trust."],
  [/ENOENT open/, "sslrootcert, sslcert and sslkey must name files that exist."],
  [/ERR_INVALID_URL/, "Percent-encode any of @ : / ? # % in the user name and password."],
];

/** Says why a connection could not be made and, where the URL can mend that, how. */
export function explainFailure({ message, code, syscall }: NodeJS.ErrnoException): string {
  const remedy = REMEDIES.find(([cause]) => cause.test(`${code} ${syscall} ${message}`))?.[1];
  return `${message || code}${remedy ? `. ${remedy}` : ""}`;
}
