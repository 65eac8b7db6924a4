import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { verificationInstructions } from "../../console/webhooks/verification-snippets.js";
import { addWebhook, shareServer } from "../api/harness.js";
import { programs } from "../support/programs.js";
import { startSink } from "../support/sink.js";
import { runNodeSnippet } from "./node-snippet.js";

const server = shareServer("sqlite");

/** Gives the status with which the code answers a request. */
function runPython(code: string, secret: string, headers, body: string) {
  const program = `${code}\nimport sys\nsave_once = list\nprint(receive(json.loads(sys.argv[1]), sys.stdin.buffer.read()))`;
  const options = { input: body, env: { WEBHOOK_SECRET: secret } };
  return Number(execFileSync(programs.Python!, ["-c", program, JSON.stringify(headers)], options));
}

const PLAIN = 'an "old" secret of ours';
const OWN_SCHEME = {
  header: "X-Old",
  signed: '{id}"{body}:{timestamp}',
  value: "<{digest}>",
  encoding: "base64",
  algorithm: "sha512",
};

test.each([
  ["a plain secret", { secret: PLAIN }, "Node.js"],
  ["a plain secret in the compact format", { secret: PLAIN, format: "compact" }, "Node.js"],
  ["an earlier sender's scheme", { secret: PLAIN, legacy_signature: OWN_SCHEME }, "Node.js"],
  ["a URL-safe secret", { secret: `whsec_${Buffer.alloc(32, 0xfb).toString("base64url")}` }, "Node.js, no library"],
])("the Signing tab's code verifies deliveries for %s", async (_, settings: any, tab) => {
  const [org, sink] = [await server.newOrg(), await startSink()];
  const webhook = await addWebhook(org, { url: sink.url, ...settings });
  const { snippets } = verificationInstructions(webhook);
  const runs = [(...request) => runNodeSnippet("node:crypto", snippets[tab].code, ...request)];
  if (programs.Python && tab === "Node.js") runs.push((...request) => runPython(snippets.Python.code, ...request));

  // A header with room for several digests must still verify while a new secret signs too.
  const hasRoom = !settings.format && !settings.legacy_signature;
  if (hasRoom) await org.post(`/v1/webhooks/${webhook.id}/rotate-secret`);
  await org.post("/v1/events", { type: "a", data: "é" });
  const { headers, text } = await sink.next();
  for (const run of runs) {
    expect(await run(settings.secret, headers, text)).toBe(204);
    expect(await run(settings.secret, headers, `${text} `)).toBe(400);
    expect(await run(settings.secret, {}, text)).toBe(400);
  }
});
