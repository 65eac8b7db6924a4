import { Option } from "commander";
import type { Body, JsonText, Webhook, WebhookInput, WebhookStatus } from "../../client/index.js";
import { LIMITS } from "../../protocol/limits.js";
import type { Template } from "../../protocol/template.js";
import { decimalNumber, jsonAsWritten, sinceOption, untilOption, wholeNumber } from "../arguments.js";
import { awaitJob } from "../await-job.js";
import { confirm, yesOption } from "../confirm.js";
import { clientCommand, type WithShared, withClient } from "../connection.js";
import { describeAnswer } from "../delivery-view.js";
import { type Columns, type OutputOptions, printList, printOutcome, printRecord } from "../output.js";
import { summarizeQueue } from "../queue-view.js";
import { TEMPLATE_HELP, templateArgument } from "../template-argument.js";
import { note, plural, print } from "../terminal.js";
import { addSettingOptions, settingsFrom, signatureSchemeOption } from "../webhook-options.js";

type Scheme = Webhook["signature_scheme"];

const statusOf = ({ status, status_reason }: Webhook) => (status_reason ? `${status} (${status_reason})` : status);

const columns: Columns<Webhook> = {
  ID: (webhook) => webhook.id,
  UID: (webhook) => webhook.uid,
  STATUS: statusOf,
  ATTENTION: (webhook) => webhook.attention,
  FAILURES: (webhook) => webhook.consecutive_failures,
  BACKLOG: (webhook) => webhook.backlog,
  EXHAUSTED: (webhook) => webhook.exhausted,
  URL: (webhook) => webhook.url,
  EVENTS: (webhook) => webhook.events,
};

interface ListOptions {
  status?: WebhookStatus;
  attention?: boolean;
  failing?: boolean;
  search?: string;
  allOrgs?: boolean;
}

async function* onlyFailing(needingAttention: AsyncIterable<Webhook>) {
  for await (const webhook of needingAttention) {
    const hasFailures = webhook.consecutive_failures > 0 || webhook.exhausted > 0;
    if (hasFailures || (webhook.attention !== "behind" && webhook.status_reason !== "manual")) yield webhook;
  }
}

function printStatus(webhook: Webhook, options: OutputOptions): void {
  const waiting = plural(webhook.backlog, "delivery", "deliveries");
  printOutcome(`${webhook.id} is ${statusOf(webhook)}, with ${waiting} waiting.`, webhook, options);
}

export const webhooksCommand = clientCommand("webhooks").description("list, create, change and test webhooks");

const onWebhook = (name: string, description: string) =>
  webhooksCommand.command(name).description(description).argument("<webhook>", "its id or uid");

webhooksCommand
  .command("list", { isDefault: true })
  .description("list webhooks (the default)")
  .addOption(new Option("--status <status>", "only those in this status").choices(["active", "paused", "disabled"]))
  .option("--attention", "only those that need attention")
  .option("--failing", "the same, without those that are only behind or were stopped by hand")
  .option("--search <text>", "only those with this in their host, description or uid")
  .option("--all-orgs", "look across every org")
  .action(
    withClient(async (client, options: WithShared<ListOptions>) => {
      const { status, failing, attention = failing, search, allOrgs } = options;
      const found = client.webhooks.list({ status, attention, search, all_orgs: allOrgs, limit: LIMITS.pageItems });
      const shown: Columns<Webhook> = allOrgs ? { ORG: (webhook) => webhook.org, ...columns } : columns;
      await printList(failing ? onlyFailing(found) : found, { columns: shown, empty: "No webhooks found." }, options);
    }),
  );

addSettingOptions(webhooksCommand.command("create").description("register a webhook"), ["url", "events"])
  .option("--secret <secret>", "a secret that the receiver already has")
  .addOption(signatureSchemeOption())
  .option("--first-sequence <number>", "where its sequence starts", wholeNumber)
  .action(
    withClient(
      async (client, options: WithShared<{ secret?: string; signatureScheme?: Scheme; firstSequence?: number }>) => {
        const { secret, signatureScheme, firstSequence } = options;
        const input = {
          ...settingsFrom(options),
          secret,
          signature_scheme: signatureScheme,
          first_sequence: firstSequence,
        };
        printRecord(await client.webhooks.create(input as WebhookInput), options);
        note("Save the secret now: it is not shown again.");
      },
    ),
  );

onWebhook("show", "show a webhook's settings and state").action(
  withClient(async (client, options, id: string) => printRecord(await client.webhooks.get(id), options)),
);

addSettingOptions(onWebhook("update", "change the settings that you name")).action(
  withClient(async (client, options, id: string) => {
    const settings = settingsFrom(options);
    if (Object.keys(settings).length === 0) throw new Error("Name a setting to change. --help lists them.");
    printRecord(await client.webhooks.update(id, settings), options);
  }),
);

onWebhook("delete", "delete a webhook and its backlog")
  .addOption(yesOption())
  .action(
    withClient(async (client, options: WithShared<{ yes?: boolean }>, name: string) => {
      const { id, url } = await client.webhooks.get(name);
      await confirm(`delete the webhook to ${url}`, options);
      await client.webhooks.delete(id);
      printOutcome(`Deleted ${id}.`, { id, deleted: true }, options);
    }),
  );

onWebhook("test", "send a test event now; exits with 1 unless the receiver takes it")
  .argument("[type]", "by default webhook.test")
  .argument("[data]", "JSON, by default {}", jsonAsWritten)
  .action(
    withClient(async (client, options, id: string, type?: string, data?: JsonText) => {
      const result = await client.webhooks.test(id, { type, data });
      printRecord(result, options);
      if (!result.ok) throw new Error(`The receiver did not take the test event: ${describeAnswer(result)}`);
    }),
  );

webhooksCommand
  .command("preview")
  .description("print the body that a template makes of an event; exits with 1 if it fails")
  .argument("<template>", TEMPLATE_HELP, templateArgument)
  .argument("[event]", "its id; by default an empty test event")
  .action(
    withClient(async (client, options, template: Template, event_id?: string) => {
      const preview = await client.webhooks.previewTemplate({ template, event_id });
      if (options.json) printRecord(preview, options);
      else if (preview.body !== null) print(...preview.body.replaceAll("\t", " ").trimEnd().split(/\r?\n/));
      if (preview.error) throw new Error(preview.error);
    }),
  );

onWebhook("pause", "stop sending, and go on queueing").action(
  withClient(async (client, options, id: string) => printStatus(await client.webhooks.pause(id), options)),
);

onWebhook("disable", "stop sending and queueing").action(
  withClient(async (client, options, id: string) => {
    printStatus(await client.webhooks.update(id, { active: false }), options);
  }),
);

onWebhook("resume", "send again, after a pause or when disabled")
  .option("--skip-backlog", "give up on what is waiting")
  .action(
    withClient(async (client, options: WithShared<{ skipBacklog?: boolean }>, id: string) => {
      printStatus(await client.webhooks.resume(id, { skip_backlog: options.skipBacklog }), options);
    }),
  );

onWebhook("backfill", "queue the events that it subscribes to and has no delivery for")
  .addOption(sinceOption().makeOptionMandatory())
  .addOption(untilOption())
  .action(
    withClient(async (client, options: WithShared<Body<"backfill">>, id: string) => {
      const { since, until } = options;
      const job = await awaitJob(await client.webhooks.backfill(id, { since, until }), client.jobs.get);
      printOutcome(`Queued ${plural(job.processed, "missed event")}.`, job, options);
    }),
  );

onWebhook("queue", "show what holds the queue").action(
  withClient(async (client, options, id: string) => {
    const queue = await client.webhooks.queue(id);
    printRecord(options.json ? queue : summarizeQueue(queue), options);
  }),
);

onWebhook("rotate", "make a new secret")
  .option("--overlap-hours <hours>", "how long the old one signs too (default: 24)", decimalNumber)
  .option("--secret <secret>", "the new secret, if the receiver has it already")
  .addOption(signatureSchemeOption())
  .action(
    withClient(
      async (
        client,
        options: WithShared<{ overlapHours?: number; signatureScheme?: Scheme; secret?: string }>,
        id: string,
      ) => {
        const rotation = {
          overlap_hours: options.overlapHours,
          signature_scheme: options.signatureScheme,
          secret: options.secret,
        };
        printRecord(await client.webhooks.rotateSecret(id, rotation), options);
      },
    ),
  );

onWebhook("revoke-previous", "end every earlier secret now").action(
  withClient(async (client, options, id: string) => {
    const webhook = await client.webhooks.revokePreviousSecret(id);
    printOutcome(`Only the newest secret of ${webhook.id} signs now.`, webhook, options);
  }),
);
