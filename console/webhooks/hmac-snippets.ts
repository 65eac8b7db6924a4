// Code that checks one HMAC header with nothing but the language's own library.

import { digestSeparator, type LegacySignature } from "../../src/protocol/wire-settings.js";
import { NODE_END, NODE_START, PYTHON_END, PYTHON_START } from "./receiver-code.js";

/** A template as an expression in the variables that it names. Both languages read a JSON string alike. */
function expression(template: string, idVariable: string): string {
  const parts = template
    .split(/\{(id|timestamp|digest)\}/)
    .map((part, at) => (at % 2 === 0 ? part && JSON.stringify(part) : part === "id" ? idVariable : part));
  return parts.filter(Boolean).join(" + ");
}

/** A header with room for several digests is split, and what comes before the first is cut off. */
function pieces(scheme: LegacySignature, idVariable: string) {
  const [head, tail] = scheme.signed.split("{body}").map((part) => expression(part, idVariable));
  const separator = digestSeparator(scheme);
  return {
    head,
    tail,
    header: JSON.stringify(scheme.header.toLowerCase()),
    algorithm: JSON.stringify(scheme.algorithm ?? "sha256"),
    expected: separator ? "digest" : expression(scheme.value, idVariable),
    list: separator && {
      start: expression(scheme.value.replace("{digest}", ""), idVariable),
      separator: JSON.stringify(separator),
    },
  };
}

export function nodeHmacCode(scheme: LegacySignature): string {
  const { head, tail, header, algorithm, expected, list } = pieces(scheme, "id");
  const secret = "process.env.WEBHOOK_SECRET";
  const updates = [head, "request.body", tail].filter(Boolean).map((part) => `.update(${part})`);
  return `import { createHmac, timingSafeEqual } from "node:crypto";

const key = ${scheme.key === "decoded" ? `Buffer.from(${secret}.replace(/^whsec_/, ""), "base64")` : secret};

${NODE_START}
  const { "webhook-id": id, "webhook-timestamp": timestamp, ${header}: header = "" } = request.headers;
  const digest = createHmac(${algorithm}, key)${updates.join("")}.digest("${scheme.encoding}");
  const expected = Buffer.from(${expected});
  const isSigned = ${list ? `header.slice((${list.start}).length).split(${list.separator})` : "[header]"}
    .map((one) => Buffer.from(one))
    .some((one) => one.length === expected.length && timingSafeEqual(one, expected));
  if (!(isSigned && Math.abs(Date.now() / 1000 - timestamp) <= 300)) return response.sendStatus(400);
  const body = JSON.parse(request.body);
${NODE_END}`;
}

/** For a scheme that is keyed with the secret as it is written. */
export function pythonHmacCode(scheme: LegacySignature): string {
  const { head, tail, header, algorithm, expected, list } = pieces(scheme, "webhook_id");
  const signed = [head && `(${head}).encode()`, "body", tail && `(${tail}).encode()`].filter(Boolean);
  return `import base64, hmac, json, os, re, time

KEY = os.environ["WEBHOOK_SECRET"].encode()

${PYTHON_START}
    mac = hmac.digest(KEY, ${signed.join(" + ")}, ${algorithm})
    digest = ${scheme.encoding === "hex" ? "mac.hex()" : "base64.b64encode(mac).decode()"}
    expected, header = ${expected}, headers.get(${header}, "")
    signatures = ${list ? `header[len(${list.start}):].split(${list.separator})` : "[header]"}
    if not any(hmac.compare_digest(one.encode(), expected.encode()) for one in signatures):
        return 400
${PYTHON_END}`;
}
