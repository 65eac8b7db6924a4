import axe from "axe-core";
import { type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { expect, onTestFinished } from "vitest";
import { programs } from "../support/programs.js";

export const PHONE = { width: 375, height: 740 };

export async function startBrowser() {
  const browser = await chromium.launch({
    executablePath: programs.Chromium,
    args: ["--disable-gpu", "--disable-quic"],
  });

  /** A browser profile for one test, which fails on a console error, a policy violation or a request to another host. */
  async function openPage({
    refusals = [],
    ...options
  }: BrowserContextOptions & { refusals?: (number | RegExp)[] } = {}) {
    const context = await browser.newContext({ reducedMotion: "reduce", ...options });
    context.setDefaultTimeout(15_000);
    const faults: string[] = [];
    const isExpected = (text: string) =>
      refusals.some((one) =>
        one instanceof RegExp ? one.test(text) : text.includes(`responded with a status of ${one}`),
      );
    context.on("console", (message) => {
      if (message.type() === "error" && !isExpected(message.text())) faults.push(message.text());
    });
    context.on("weberror", (error) => faults.push(String(error.error())));
    context.on("request", (request) => {
      if (new URL(request.url()).hostname !== "127.0.0.1") faults.push(`Requested ${request.url()}`);
    });
    await context.addInitScript(() =>
      addEventListener("securitypolicyviolation", (event) => console.error(`Refused by ${event.violatedDirective}`)),
    );
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    return context.newPage();
  }

  return { openPage, close: () => browser.close() };
}

export const button = (within, name: string) => within.getByRole("button", { name, exact: true });
export const link = (within, name: string | RegExp) => within.getByRole("link", { name });
export const sees = (within, text: string | RegExp) =>
  within.getByText(text).filter({ visible: true }).first().waitFor();
export const heading = (page: Page, name: string | RegExp) => page.getByRole("heading", { level: 1, name }).waitFor();

export async function seriousViolations(page: Page) {
  if (await page.evaluate("typeof axe === 'undefined'")) await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>(
    "axe.run({ resultTypes: ['violations'], preload: false })",
  );
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`));
}

export const badGateway = (route) => route.fulfill({ status: 502, body: "Bad Gateway" });

export function deferred() {
  let resolve!: () => void;
  const promise = new Promise<void>((settle) => (resolve = settle));
  return { promise, resolve };
}
