import { readFileSync } from "node:fs";
import { extname } from "node:path";
import type { Asset } from "../api/console.js";
import { createValidator } from "../api/validation.js";
import { WebhookDefaults } from "../protocol/api/webhook-defaults.js";
import { Problem } from "../protocol/problem.js";
import { generateSigningKey } from "../protocol/secrets.js";
import { applyChanges, defaultConfig } from "../rules/webhook-config.js";
import { refuse } from "./refusal.js";

const LOGO_TYPES = new Map([
  [".svg", "image/svg+xml"],
  [".png", "image/png"],
  [".jpg", "image/jpeg"],
  [".jpeg", "image/jpeg"],
  [".webp", "image/webp"],
]);
const MOST_LOGO_BYTES = 1024 * 1024;

export function readLogo(path: string): Asset {
  const type = LOGO_TYPES.get(extname(path).toLowerCase());
  if (!type || /^https?:/i.test(path))
    refuse(`must be the path of a file whose name ends in one of: ${[...LOGO_TYPES.keys()].join(", ")}.`);
  let content: Buffer;
  try {
    content = readFileSync(path);
  } catch (error) {
    refuse(`cannot be read: ${(error as Error).message}`);
  }
  return content.length <= MOST_LOGO_BYTES ? { type, content } : refuse("is larger than 1 MiB. Use a smaller image.");
}

/** Gives `#rrggbb`. The mark may be left out, since it starts a comment in a shell or an env file. */
export function readColor(text: string): string {
  const [, digits] = /^#?([\da-f]{3}|[\da-f]{6})$/i.exec(text) ?? [];
  if (!digits) refuse("must be a colour in hex, like #0a7d55.");
  return `#${digits.length === 3 ? digits.replace(/./g, "$&$&") : digits}`;
}

function parseObject(text: string): object {
  try {
    const value = JSON.parse(text);
    if (value && typeof value === "object" && !Array.isArray(value)) return value;
  } catch {
    // The parser's own message quotes the text, which may hold a credential.
  }
  return refuse('must be a JSON object of webhook settings, like {"header_prefix": "X-Acme"}.');
}

export function readWebhookDefaults(text: string): WebhookDefaults {
  const given = parseObject(text);
  const refused = Object.keys(given).find((name) => !Object.hasOwn(WebhookDefaults.properties, name));
  if (refused !== undefined) {
    const reason = "Batches need a receiver that expects them, and a credential would go to every customer's URL";
    refuse(
      `cannot set \`${refused}\`. It takes only: ${Object.keys(WebhookDefaults.properties).join(", ")}. ${reason}.`,
    );
  }
  try {
    createValidator(WebhookDefaults, "body")(given);
    // A webhook is made of them here, so that settings which clash stop the start and not each customer.
    const { signature_scheme = "hmac", ...settings } = given as WebhookDefaults;
    const url = "https://example.com/";
    applyChanges(
      defaultConfig({ url, display: url, authorization: undefined }, generateSigningKey(signature_scheme)),
      settings,
    );
  } catch (error) {
    if (error instanceof Problem) refuse(`is not valid: ${error.message}`);
    throw error;
  }
  return given;
}
