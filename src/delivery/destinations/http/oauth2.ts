import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { WireRequest } from "../../../protocol/wire.js";
import { createRedactor, originOf, type Redact } from "../../../rules/redaction.js";
import type { StoredOAuth2 } from "../../../rules/webhook-credentials.js";
import type { DestinationConfig } from "../../../store/rows/webhook-rows.js";
import type { Clock } from "../../clock.js";
import { Deadline, timedOut } from "../../network/deadline.js";
import { UNTRUSTED_CERTIFICATE } from "../../network/send-errors.js";
import { jsonFieldsOf } from "./answer-text.js";
import type { Answer, RequestTarget, Transport } from "./transport.js";

const MAX_TOKEN_ANSWER_BYTES = 32 * 1024;
const USABLE_TOKEN = /^[\x21-\x7e]{1,16384}$/;
/** A token is renewed this long before it expires, or half-way through a shorter life. */
const RENEW_EARLY_MS = 60_000;
/** For a token that states no lifetime. A 401 ends it sooner. */
const ASSUMED_LIFE_MS = 3_600_000;

interface Token {
  /** The value of the Authorization header. */
  authorization: string;
  renewAt: number;
  redact: Redact;
}

/** A token, or the failed answer that stands for the attempt. */
type Fetched = Token | Answer;

const formEncode = (text: string) => new URLSearchParams([["", text]]).toString().slice(1);

/** Servers must take the secret as Basic auth (RFC 6749), but some clients are registered to send it in the body. */
function tokenRequest(auth: StoredOAuth2, secretIn: "header" | "body", userAgent: string): WireRequest {
  const { client_id, client_secret, scope, audience } = auth;
  const form = new URLSearchParams({
    grant_type: "client_credentials",
    ...(scope && { scope }),
    ...(audience && { audience }),
    ...(secretIn === "body" && { client_id, client_secret }),
  });
  const headers = ["Content-Type", "application/x-www-form-urlencoded", "Accept", "application/json"];
  headers.push("User-Agent", userAgent);
  if (secretIn === "header")
    headers.push("Authorization", `Basic ${btoa(`${formEncode(client_id)}:${formEncode(client_secret)}`)}`);
  return { headers, body: Buffer.from(form.toString()) };
}

/** It has no status, since the token server's 410 or 413 says nothing of the receiver, and no body, which may be secret. */
function tokenFailure(reason: string, ownFault = false): Answer {
  const error = `No OAuth2 token could be fetched. ${reason}`;
  return { statusCode: null, error, responseBody: "", retryAfter: undefined, durationMs: 0, ownFault };
}

function readToken({ statusCode, error, responseBody, ownFault }: Answer, askedAt: number): Fetched {
  if (statusCode === null) return tokenFailure(error ?? "", ownFault);
  const { access_token: value, expires_in, token_type, error: code } = jsonFieldsOf(responseBody);
  if (statusCode >= 300) {
    const named = typeof code === "string" && /^[a-z_]{1,40}$/.test(code) ? ` (${code})` : "";
    return tokenFailure(`The token URL answered ${statusCode}${named}. Check this webhook's \`auth\`.`);
  }
  if (typeof value !== "string" || !USABLE_TOKEN.test(value) || !/^bearer$/i.test(String(token_type ?? "bearer")))
    return tokenFailure("The token URL's answer holds no bearer token of at most 16 KiB. Check `auth.token_url`.");
  const lifeMs = Number(expires_in) > 0 ? Number(expires_in) * 1000 : ASSUMED_LIFE_MS;
  return {
    authorization: `Bearer ${value}`,
    renewAt: askedAt + lifeMs - Math.min(RENEW_EARLY_MS, lifeMs / 2),
    redact: createRedactor([], [value]),
  };
}

/** Posts with OAuth2 client credentials. Each webhook has a token of its own, which all its attempts share. */
export class OAuth2Sender {
  readonly #tokens = new LRUCache<string, Token>({
    max: 20_000,
    maxSize: 4 * 1024 * 1024,
    sizeCalculation: ({ authorization }) => authorization.length,
  });
  readonly #fetching = new Map<string, Promise<Fetched>>();

  constructor(
    private readonly transport: Transport,
    private readonly clock: Clock,
    private readonly userAgent: string,
  ) {}

  /** Gives a function that posts to `target` within one delivery time-out, tokens and a resend after a 401 included. */
  posterFor(config: DestinationConfig, target: RequestTarget): (request: WireRequest) => Promise<Answer> {
    const { transport } = this;
    const identity = JSON.stringify([config.publicId, target.poolKey, config.secrets.credentials?.auth]);
    const key = createHash("sha256").update(identity).digest("base64");
    return async ({ headers, body }) => {
      const startedAt = performance.now();
      const elapsedMs = () => Math.floor(performance.now() - startedAt);
      const remainingMs = () => Math.max(1, transport.timeoutMs - elapsedMs());
      for (let isResend = false; ; isResend = true) {
        const token = this.#current(key) ?? (await this.#awaitNew(key, config, remainingMs()));
        if (!("authorization" in token)) return { ...token, durationMs: elapsedMs() };
        const request = { headers: [...headers, "Authorization", token.authorization], body };
        const answer = await transport.send(target, request, remainingMs());
        if (answer.statusCode === 401 && !isResend) {
          // Another attempt may have replaced it already.
          if (this.#tokens.peek(key) === token) this.#tokens.delete(key);
          continue;
        }
        answer.responseBody &&= token.redact(answer.responseBody);
        answer.error &&= token.redact(answer.error);
        answer.durationMs = elapsedMs();
        return answer;
      }
    };
  }

  #current(key: string): Token | undefined {
    const token = this.#tokens.get(key);
    return token && this.clock.now() < token.renewAt ? token : undefined;
  }

  #awaitNew(key: string, config: DestinationConfig, withinMs: number): Promise<Fetched> {
    const fetching = this.#fetching.get(key) ?? this.#fetch(key, config).finally(() => this.#fetching.delete(key));
    this.#fetching.set(key, fetching);
    return new Promise((resolve, reject) => {
      const giveUp = () => resolve(tokenFailure(timedOut(this.transport.timeoutMs, { stage: "token" }).message));
      // The request's own time-out names what it was waiting for, so it gets a moment to come first.
      const deadline = new Deadline(withinMs + 50, giveUp);
      fetching.then(resolve, reject).finally(() => deadline.cancel());
    });
  }

  async #fetch(key: string, { secrets, allowPrivate }: DestinationConfig): Promise<Fetched> {
    const { transport, userAgent } = this;
    const { auth, tls } = secrets.credentials as { auth: StoredOAuth2 } & typeof secrets.credentials;
    const askedAt = this.clock.now();
    let ownTls = tls;
    const ask = (secretIn: "header" | "body") => {
      const target = { ...transport.target(auth.token_url, allowPrivate, ownTls), keptBytes: MAX_TOKEN_ANSWER_BYTES };
      return transport.send(target, tokenRequest(auth, secretIn, userAgent));
    };

    let answer = await ask("header");
    // A receiver under a private authority may take its tokens from a public service.
    if (
      tls?.ca &&
      answer.error === UNTRUSTED_CERTIFICATE &&
      originOf(auth.token_url) !== originOf(secrets.target.url)
    ) {
      ownTls = { ...tls, ca: undefined };
      answer = await ask("header");
    }
    if (answer.statusCode === 400 || answer.statusCode === 401) {
      const second = await ask("body");
      // Of two refusals, the one that is not about the way of signing in says more.
      if (second.statusCode === 200 || jsonFieldsOf(answer.responseBody).error === "invalid_client") answer = second;
    }
    const token = readToken(answer, askedAt);
    if ("authorization" in token) this.#tokens.set(key, token);
    return token;
  }
}
