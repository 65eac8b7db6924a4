import { minify } from "../../protocol/raw-json.js";
import type { VerifyOptions } from "../../receiver/verify/index.js";
import { VerificationError, verify } from "../../receiver/verify/node.js";
import type { SavedRequest } from "./saved-request.js";

export interface Explanation {
  valid: boolean;
  lines: string[];
}

const RESERIALISED = "The JSON was re-serialised. Verify the raw bytes as received, before anything parses them.";

/** Common damage to a body, each with the way to undo it. */
const REPAIRS: [explanation: string, repair: (text: string) => string][] = [
  ["The body has a trailing newline that was not signed. An editor or echo adds one.", (text) => text.trimEnd()],
  ["The body has lost its trailing newline. A shell's $(…) removes it.", (text) => `${text}\n`],
  ["The body has a byte order mark that was not signed.", (text) => text.replace(/^\ufeff/, "")],
  ["The body's line endings were changed to CRLF.", (text) => text.replaceAll("\r\n", "\n")],
  ["The body's line endings were changed to LF.", (text) => text.replaceAll("\n", "\r\n")],
  [RESERIALISED, minify],
  [RESERIALISED, (text) => JSON.stringify(JSON.parse(text))],
  [RESERIALISED, (text) => JSON.stringify(JSON.parse(text), null, 2)],
];

async function check({ body, headers }: SavedRequest, secrets: string, options: VerifyOptions) {
  try {
    return await verify(body, headers, secrets, options);
  } catch (error) {
    if (error instanceof VerificationError) return error;
    throw error;
  }
}

async function explainMismatch({ body, headers }: SavedRequest, secrets: string, anyAge: VerifyOptions) {
  for (const [explanation, repair] of REPAIRS) {
    try {
      await verify(repair(body.toString()), headers, secrets, anyAge);
      return `The secret is right. ${explanation}`;
    } catch {
      // Not this kind of damage, or not JSON.
    }
  }
  const sent = headers.get("content-length");
  return sent !== null && Number(sent) !== body.length
    ? `The body has ${body.length} bytes, but ${sent} were sent: it was changed, perhaps re-serialised as JSON.`
    : "Most likely this is the wrong secret: each webhook has its own, and a rotation replaces it. Otherwise the body or a signed header was changed.";
}

/** Judges the signature and the age apart, since a saved request is soon stale whatever else is wrong with it. */
export async function explainRequest(
  request: SavedRequest,
  secrets: string,
  options: VerifyOptions,
): Promise<Explanation> {
  const result = await check(request, secrets, options);
  if (!(result instanceof VerificationError)) {
    return { valid: true, lines: [`Valid: the ${result.format} signature matches, and the timestamp is fresh.`] };
  }
  const anyAge = { ...options, toleranceSeconds: Number.POSITIVE_INFINITY };
  const signature = await check(request, secrets, anyAge);
  if (!(signature instanceof VerificationError)) {
    const advice = `The signature itself matches. To judge it as of its arrival, pass --at ${new Date(signature.timestamp * 1000).toISOString()}.`;
    return { valid: false, lines: [`Not valid: a stale timestamp (${result.code}). ${result.message}`, advice] };
  }
  if (signature.code !== "no_matching_signature") {
    return { valid: false, lines: [`Not valid (${signature.code}). ${signature.message}`] };
  }
  return { valid: false, lines: ["Not valid: no signature matches.", await explainMismatch(request, secrets, anyAge)] };
}
