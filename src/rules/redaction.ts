import { unescape as percentDecode } from "node:querystring";

// Anyone who has the URL of a chat or automation service can post to it, so all that follows the host is a secret.

export const REDACTED = "[redacted]";

/** Shorter texts turn up in answers by chance. */
const SHORTEST_SECRET = 8;
/** From this length a part of a URL counts as a token even if it has only letters. */
const LONGEST_WORD = 15;
/** Every answer is searched for each token, on the thread that serves all orgs, so a URL or its headers give this many. */
const MOST_TOKENS = 32;

/** Scheme, host and port. `URL.origin` has those only for the web's own schemes. */
export function originOf(url: string): string {
  const { protocol, host } = new URL(url);
  return `${protocol}//${host}`;
}

const isToken = (part: string) => part.length > LONGEST_WORD || (part.length >= SHORTEST_SECRET && /\d/.test(part));

const longestFirst = (texts: string[]) => [...new Set(texts)].sort((a, b) => b.length - a.length);
const tokensAmong = (parts: string[]) => longestFirst(parts.filter(isToken)).slice(0, MOST_TOKENS);

/** How a text reads once a receiver has decoded it, or has put it into JSON, HTML or another URL. */
function spellingsOf(secret: string): string[] {
  return [secret, percentDecode(secret)].flatMap((text) => [
    text,
    text.replaceAll("/", "\\/"),
    text.replaceAll("&", "&amp;"),
    text.replaceAll("&", "\\u0026"),
    encodeURIComponent(text),
  ]);
}

function secretsIn(url: string): string[] {
  const { pathname, search } = new URL(url);
  const query = search.slice(1);
  const whole = [pathname + search, pathname].filter((text) => text !== "/");
  return [
    ...whole,
    ...(query.length >= SHORTEST_SECRET ? [query] : []),
    ...tokensAmong(`${pathname}/${query}`.split(/[/&=]/)),
  ];
}

function hide(text: string, secret: string): string {
  if (secret.length < SHORTEST_SECRET) {
    // The path `/a` is not what `</a>` or `/about` mean.
    return text.replaceAll(secret, (found, at) =>
      text[at - 1] === "<" || /\w/.test(text[at + found.length] ?? "") ? found : REDACTED,
    );
  }
  return text.replaceAll(secret, REDACTED);
}

/** An answer is kept only up to a limit, which may fall inside a secret. */
function hideAtEnd(text: string, secret: string): string {
  const end = text.slice(-secret.length);
  const at = end.lastIndexOf(secret.slice(0, SHORTEST_SECRET));
  const isCut = at !== -1 && secret.length > SHORTEST_SECRET && secret.startsWith(end.slice(at));
  return isCut ? text.slice(0, at - end.length) + REDACTED : text;
}

export type Redact = (text: string) => string;

/** Gives a function that hides these URLs' paths and queries, and these headers' values, where a text echoes them. */
export function createRedactor(urls: string[], headerValues: string[] = []): Redact {
  // Of `Bearer abc`, a receiver may quote the token alone.
  const values = [...headerValues, ...tokensAmong(headerValues.flatMap((value) => value.split(" ")))];
  const secrets = [...urls.flatMap(secretsIn), ...values.filter((value) => value.length >= SHORTEST_SECRET)];
  const spellings = longestFirst(secrets.flatMap(spellingsOf));
  return (text) => {
    const redacted = spellings.reduce(hideAtEnd, spellings.reduce(hide, text));
    // Marks are longer than a short path, so an answer full of it would outgrow its limit.
    return redacted.slice(0, text.length + 100);
  };
}
