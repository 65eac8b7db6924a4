import { randomBytes } from "node:crypto";
import express from "express";
import { chromium } from "playwright-core";
import { Webhook, WebhookAsymmetricSigner } from "standardwebhooks";
import { expect, onTestFinished, test } from "vitest";
import { programs } from "../support/programs.js";
import { inRepository } from "./program.js";
import { listen, OTHER_SECRET, SECRET } from "./support.js";

test.skipIf(!programs.Chromium)("the verifier runs outside Node, on Chromium's Web Crypto", async () => {
  const url = await listen(
    express()
      .use(express.static(inRepository("dist")))
      .get("/", (_, page) => page.send("")),
  );
  const browser = await chromium.launch({ executablePath: programs.Chromium });
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(url);

  const now = new Date();
  const signer = new WebhookAsymmetricSigner(`whsk_${randomBytes(32).toString("base64")}`);
  const signature = `${new Webhook(SECRET).sign("e1", now, "[1]")} ${signer.sign("wh_1", "e1", now, "[1]")}`;
  const headers = { "webhook-id": "e1", "webhook-timestamp": Math.floor(now / 1000), "webhook-signature": signature };
  const check = (secret: string) =>
    page.evaluate(`import("/receiver/verify/index.js")
      .then(({ verify }) => verify("[1]", new Headers(${JSON.stringify(headers)}), "${secret}", { webhookId: "wh_1" }))
      .then((verified) => verified.json(), (error) => error.code)`);
  const results = await Promise.all([SECRET, signer.publicKey(), OTHER_SECRET].map(check));
  expect(results).toEqual([[1], [1], "no_matching_signature"]);
});
