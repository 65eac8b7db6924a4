import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import { Command } from "commander";
import { parseMicros } from "../../protocol/time.js";
import { instant } from "../arguments.js";
import { readHeaderLines, readSavedRequest } from "../receiving/saved-request.js";
import {
  prefixOption,
  type SignatureOptions,
  webhookIdOption,
  webhookSecrets,
} from "../receiving/signature-options.js";
import { print } from "../terminal.js";

interface Options extends SignatureOptions {
  header?: string[];
  at?: string;
}

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

export const verifyCommand = new Command("verify")
  .description("Check a saved request against INTURN_WEBHOOK_SECRET, and explain a failure")
  .argument("[file]", "the request's headers, an empty line and its body", "-")
  .option("-H, --header <header>", 'a header, as "name: value"; the file is then the body alone', collect)
  .option("--at <time>", "judge the timestamp as of this time (default: now)", instant)
  .addOption(prefixOption())
  .addOption(webhookIdOption("the webhook's id; needed with a public key"))
  .action(async (file: string, { header, at, prefix, webhookId }: Options) => {
    const { explainRequest } = await import("../receiving/explain-request.js");
    const secrets = webhookSecrets();
    const bytes = await (file === "-" ? buffer(process.stdin) : readFile(file));
    const request = header ? { headers: readHeaderLines(header), body: bytes } : readSavedRequest(bytes);
    const now = at === undefined ? undefined : new Date((parseMicros(at) ?? Number.NaN) / 1000);
    const { valid, lines } = await explainRequest(request, secrets, { prefix, webhookId, now });
    print(...lines);
    if (!valid) process.exitCode = 1;
  });
