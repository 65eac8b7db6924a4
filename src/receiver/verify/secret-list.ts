import { MIN_SECRET_CHARACTERS } from "../../protocol/secret-format.js";
import { SetupError } from "./errors.js";

const PREFIXED_KEY = /wh(?:sec|pk|sk)_[\w+/-]{24,}=*/;
/** Commas, or the space or semicolon before another key. */
const SEPARATOR = /,|[\s;](?=["']?wh(?:sec|pk|sk)_)/;
const WRAPPING = /^[\s"'`[]+|[\s"'`\]]+$/g;

const unquoted = (text: string) => text.trim().replace(/^(["'])(.*)\1$/s, "$2");

/**
 * Reads a variable's value as people set it: with the quotes that an env file left on, or with both secrets of a
 * rotation. An imported secret may itself hold quotes and commas, so there the other readings are only `guesses`.
 */
export function readSecretList(value: string): { secrets: string[]; guesses: string[] } {
  const text = value.trim();
  if (!PREFIXED_KEY.test(text)) {
    const whole = unquoted(text);
    const parts = whole.split(",").map(unquoted);
    const isLongEnough = (secret: string) => secret.length >= MIN_SECRET_CHARACTERS;
    if (!isLongEnough(whole)) return { secrets: [whole], guesses: [] };
    const readings = new Set([whole, ...(parts.every(isLongEnough) ? parts : [])]);
    readings.delete(text);
    return { secrets: [text], guesses: [...readings] };
  }
  const secrets = text.split(SEPARATOR).flatMap((part) => part.replaceAll(WRAPPING, "") || []);
  if (secrets.some((secret) => secret !== (PREFIXED_KEY.exec(secret)?.[0] ?? secret))) {
    throw new SetupError(
      "invalid_secret",
      "A secret has other text before or after it, such as a variable's name or a comment. Give only the secret, or several with commas between.",
    );
  }
  return { secrets, guesses: [] };
}
