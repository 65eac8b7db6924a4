import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { maxHeaderSize } from "node:http";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { SCOPES_OF_ROLE } from "#dist/protocol/access";
import { WebhookInput, WebhookPatch } from "#dist/protocol/api/webhooks";
import { LIMITS } from "#dist/protocol/limits";
import { PROBLEM_CODES, Problem } from "#dist/protocol/problem";
import { TEMPLATE_LIMITS } from "#dist/protocol/template";
import { MOST_FILTER_BYTES } from "#dist/rules/webhook-config";
import { SETTINGS_HELP, variableOf } from "#dist/server/setting-names";
import { MOST_SETTINGS_BYTES } from "#dist/store/webhooks/settings-quota";
import { OPERATOR_KEY } from "../support/api.js";
import { programs } from "../support/programs.js";
import { startSink } from "../support/sink.js";
import { shareServer } from "./harness.js";

const page = (name: string) => readFileSync(new URL(`../../docs/${name}.md`, import.meta.url), "utf8");
const blocks = (name: string, language: string) =>
  page(name)
    .split(`\`\`\`${language}\n`)
    .slice(1)
    .map((rest) => rest.split("```")[0]);

/** The rows of a page's tables that have this first heading, without their code marks. */
function rows(name: string, heading: string) {
  const tables = page(name)
    .split("\n\n")
    .filter((part) => part.startsWith(`| ${heading} |`));
  return tables
    .flatMap((table) => table.trim().split("\n").slice(2))
    .map((row) => row.replaceAll("`", "").slice(2, -2).split(" | "));
}

const server = shareServer("sqlite");

test.runIf(programs.curl && programs.jq)("the examples of sending.md work", async () => {
  const sink = await startSink();
  const env = { PATH: process.env.PATH, INTURN_URL: server.url, INTURN_API_KEY: OPERATOR_KEY, RECEIVER: sink.url };
  const { stdout } = await promisify(execFile)("sh", ["-euc", blocks("sending", "sh").join("")], { env });
  const sent = await sink.take(3);
  expect(sent.map(({ body }) => body.type)).toEqual(["webhook.test", "card.verified", "card.frozen"]);
  expect(sent[1].text).toContain("1500.00");
  expect(JSON.parse(stdout.slice(stdout.lastIndexOf('{"data":[')))).toMatchObject({ data: [{ type: "card.frozen" }] });
});

test("sending.md names every field of a webhook", () => {
  const fields = Object.keys({ ...WebhookInput.properties, ...WebhookPatch.properties });
  expect(fields.filter((field) => !page("sending").includes(`\`${field}\``))).toEqual([]);
});

test("api.md has the real codes, roles and example", async () => {
  const codes = PROBLEM_CODES.map((code) => [code, String(new Problem(code, "").status)]);
  expect(rows("api", "Code").map((row) => row.slice(0, 2))).toEqual(codes);
  expect(Object.fromEntries(rows("api", "Role").map(([role, , scopes]) => [role, scopes.split(", ")]))).toEqual(
    SCOPES_OF_ROLE,
  );
  const { body } = await server.api.request("POST", "/v1/events/batch", { events: [{ type: "a" }] });
  expect(body).toEqual(JSON.parse(blocks("api", "json")[0]));
});

test("settings.md has every setting, with its default", () => {
  const real = Object.entries<any>(SETTINGS_HELP).map(([name, help]) => [
    variableOf(name),
    help.default || (help.secret ? "generated" : "none"),
  ]);
  expect(
    rows("settings", "Setting")
      .map((row) => row.slice(0, 2))
      .sort(),
  ).toEqual(real.sort());
});

test("limits.md has every limit, with its value", () => {
  const names = {
    eventBytes: "An event's data",
    eventDepth: "Levels of nesting in data",
    batchEvents: "Events in a batch",
    batchBytes: "A batch's body",
    nameLength: "Characters in a type, uid, object id or idempotency key",
    learnedTypes: "Learned event types in an org",
    declarationsPerCall: "Types declared in one call",
    schemaCheckSeconds: "Seconds to check an event against its schema",
    webhooksPerOrg: "Webhooks in an org",
    urlLength: "Characters in a URL",
    patternsPerWebhook: "Patterns in a webhook",
    filterConditions: "Conditions in a filter",
    templateLength: "Characters in a template",
    renderedBytes: "A rendered body, or any one value made for it",
    templateTags: "Tags and outputs in a template",
    templateSteps: "Steps in one rendering",
    templateMemory: "Values made in one rendering, in all",
    templateSeconds: "Seconds for one rendering",
    previewsPerSecond: "Template previews a second in an org",
    maxInFlight: "max_in_flight",
    loggedAttempts: "Attempts in a delivery's log",
    requestsPerSecond: "Requests a second with an org's key",
    testSendsPerSecond: "Test sends a second in an org",
    pageItems: "Items in a page",
    pageBytes: "A page of any list",
    importItems: "Orgs, and webhooks, in one call of /v1/imports",
    validSecrets: "Valid secrets, the newest included",
    deliveryBatchEvents: "Events in a webhook's batch",
    deliveryBatchBytes: "The body of a webhook's batch",
    deliveriesInFlight: "Deliveries in flight for one webhook, in batches",
    envelopeBytes: "A batch's body outside its events' data",
    waitingCalls: "Calls that wait or are being answered, with an org's keys",
    openJobs: "Running jobs that an org's key may add to",
    changesPerDay: "Changes in the audit log in 24 hours, with an org's keys",
    keysPerOrg: "API keys that an org's key may add to",
    sessionsPerOrg: "Keys, links and sessions in an org",
    noticesPerMinute: "Notices of one kind about a webhook",
    noticeDeliveriesPerMinute: "Notices and their deliveries in an org",
    logBytes: "A delivery's log",
  };
  const amount = (text: string) =>
    Number.parseInt(text.replaceAll(",", ""), 10) * ({ KiB: 2 ** 10, MiB: 2 ** 20 }[text.slice(-3)] ?? 1);
  expect(Object.fromEntries(rows("limits", "What").map(([what, most]) => [what, amount(most)]))).toMatchObject({
    ...Object.fromEntries(
      Object.entries({ ...LIMITS, ...TEMPLATE_LIMITS }).map(([name, most]) => [names[name] ?? name, most]),
    ),
    "The settings of all an org's webhooks, as JSON": MOST_SETTINGS_BYTES,
    "A filter, as JSON": MOST_FILTER_BYTES,
    "Custom headers": WebhookInput.properties.headers.maxProperties,
    "A request's URL and headers": maxHeaderSize,
  });
});
