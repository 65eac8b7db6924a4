import { unescape as percentDecode } from "node:querystring";
import { LIMITS } from "../../protocol/limits.js";

const REDACTED = "***";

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

/** Problems never quote the URL, which may hold credentials. */
export function parseTargetUrl(text: string): TargetUrl | { problem: string } {
  const trimmed = text.trim();
  const tooLong = { problem: `url is longer than ${LIMITS.urlLength} characters. Shorten it.` };
  if (trimmed.length > LIMITS.urlLength) return tooLong;
  // The URL parser would drop these silently, and so join two pasted lines into one address.
  if (/\p{Cc}/u.test(trimmed)) return { problem: "url holds a line break or another control character. Remove it." };
  if (!/^https?:\/\//i.test(trimmed))
    return { problem: "url must start with https://, as in https://example.com/hooks." };
  const url = URL.parse(trimmed);
  if (!url || url.port === "0") {
    return { problem: "url has no valid host and port. Check both, and percent-encode any #, / or ? in a password." };
  }
  if (url.username === REDACTED) {
    return { problem: `url has ${REDACTED} in place of its credentials. Give the real ones, or leave url out.` };
  }

  const authorization = basicAuthorization(url);
  url.hash = "";
  url.username = "";
  url.password = "";
  const { href } = url;
  if (href.length > LIMITS.urlLength) return tooLong;
  // A user name is often the token itself, so it is hidden too.
  return { url: href, display: authorization ? href.replace("//", `//${REDACTED}:${REDACTED}@`) : href, authorization };
}

/** Where a URL's connections go. */
export interface Endpoint {
  /** A name, or an IP address without brackets. */
  host: string;
  port: number;
  secure: boolean;
}

export function endpointOf(url: URL): Endpoint {
  const secure = url.protocol === "https:";
  return { host: url.hostname.replace(/^\[|\]$/g, ""), port: Number(url.port || (secure ? 443 : 80)), secure };
}
