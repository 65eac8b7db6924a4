import { unescape as percentDecode } from "node:querystring";
import { LIMITS } from "../../protocol/limits.js";
import { invalidField } from "../../protocol/problem.js";

const REDACTED = "***";
const SCHEMES: Record<string, { port: number; secure: boolean }> = {
  "http:": { port: 80, secure: false },
  "https:": { port: 443, secure: true },
  "amqp:": { port: 5672, secure: false },
  "amqps:": { port: 5671, secure: true },
};

export interface TargetUrl {
  /** Normalised, and without credentials. */
  url: string;
  /** The same, with a mark where there were credentials. */
  display: string;
  authorization: string | undefined;
}

export function basicAuthorization({ username, password }: URL): string | undefined {
  if (username === "" && password === "") return undefined;
  return `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString("base64")}`;
}

/** The user and password of a URL, which are stored as the Basic header that they make. */
export function loginOf(authorization: string | undefined): { username: string; password: string } | undefined {
  if (!authorization) return undefined;
  const [username = "", ...password] = Buffer.from(authorization.slice("Basic ".length), "base64")
    .toString()
    .split(":");
  return { username, password: password.join(":") };
}

/** Problems never quote the URL, which may hold credentials. */
export function parseTargetUrl(text: string, { allowAmqp = false } = {}): TargetUrl | { problem: string } {
  const trimmed = text.trim();
  const tooLong = { problem: `url is longer than ${LIMITS.urlLength} characters. Shorten it.` };
  if (trimmed.length > LIMITS.urlLength) return tooLong;
  // The URL parser would drop these silently, and so join two pasted lines into one address.
  if (/\p{Cc}/u.test(trimmed)) return { problem: "url holds a line break or another control character. Remove it." };
  if (!(allowAmqp ? /^(https?|amqps?):\/\//i : /^https?:\/\//i).test(trimmed))
    return { problem: "url must start with https://, as in https://example.com/hooks." };
  const url = URL.parse(trimmed);
  // The parser tidies the host, with its many spellings of an address, only for the web's own schemes.
  const hostname = URL.parse(`http://${url?.hostname ?? ""}`)?.hostname;
  if (!url || !hostname || url.port === "0") {
    return { problem: "url has no valid host and port. Check both, and percent-encode any #, / or ? in a password." };
  }
  if (url.username === REDACTED) {
    return { problem: `url has ${REDACTED} in place of its credentials. Give the real ones, or leave url out.` };
  }

  const authorization = basicAuthorization(url);
  url.hostname = hostname;
  url.pathname ||= "/";
  if (Number(url.port) === SCHEMES[url.protocol]?.port) url.port = "";
  url.hash = "";
  url.username = "";
  url.password = "";
  const { href } = url;
  if (href.length > LIMITS.urlLength) return tooLong;
  // A user name is often the token itself, so it is hidden too.
  return { url: href, display: authorization ? href.replace("//", `//${REDACTED}:${REDACTED}@`) : href, authorization };
}

/** Gives OAuth2 settings with their token URL normalised. Throws a Problem if that cannot be used. */
export function withParsedTokenUrl<Auth extends { token_url: string }>(auth: Auth): Auth {
  const target = parseTargetUrl(auth.token_url);
  if ("problem" in target) throw invalidField("auth.token_url", target.problem.replace(/^url /, ""));
  if (target.authorization)
    throw invalidField("auth.token_url", "has credentials. Give them as `client_id` and `client_secret`.");
  return { ...auth, token_url: target.url };
}

/** Where a URL's connections go. */
export interface Endpoint {
  /** A name, or an IP address without brackets. */
  host: string;
  port: number;
  secure: boolean;
  scheme: string;
}

export function endpointOf(url: URL): Endpoint {
  const { port, secure } = SCHEMES[url.protocol] ?? { port: 0, secure: false };
  const scheme = url.protocol.slice(0, -1);
  return { host: url.hostname.replace(/^\[|\]$/g, ""), port: Number(url.port || port), secure, scheme };
}
