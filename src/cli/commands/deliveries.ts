import { Option } from "commander";
import type { Body, Client, Delivery, DeliveryStatus } from "../../client/index.js";
import {
  allOption,
  type LimitOptions,
  limitOption,
  limits,
  sinceOption,
  untilOption,
  wholeNumber,
} from "../arguments.js";
import { awaitJob } from "../await-job.js";
import { clientCommand, type WithShared, withClient } from "../connection.js";
import { attemptColumns, deliveryColumns, deliveryExportColumns } from "../delivery-view.js";
import { type ExportOptions, formatOption, printExport } from "../export.js";
import { atMost, type Columns, printList, printOutcome, printRecord, printTable } from "../output.js";
import { plural, print } from "../terminal.js";

const FINISHED = ["exhausted", "skipped", "succeeded"];

export const deliveriesCommand = clientCommand("deliveries").description(
  "inspect, retry, redeliver, skip and replay deliveries",
);

const onDelivery = (name: string, description: string) =>
  deliveriesCommand
    .command(name)
    .description(description)
    .argument("<webhook>", "its id or uid")
    .argument("<delivery>", "the delivery's id", wholeNumber);

interface ListOptions extends LimitOptions, ExportOptions {
  status?: DeliveryStatus;
  type?: string;
  event?: string;
  since?: string;
  until?: string;
  allOrgs?: boolean;
}

function findDeliveries(client: Client, webhook: string | undefined, options: ListOptions, limit: number) {
  const { status, type, since, until, event, allOrgs } = options;
  const filters = { status, type, since, until, limit };
  if (webhook !== undefined && allOrgs) throw new Error("Name a webhook or pass --all-orgs, and not both.");
  if (webhook !== undefined) return client.deliveries.list(webhook, { ...filters, event_id: event });
  if (event !== undefined) throw new Error("--event needs a webhook. `inturn events deliveries ID` lists them all.");
  return client.deliveries.search({ ...filters, all_orgs: allOrgs });
}

const listCommand = deliveriesCommand
  .command("list", { isDefault: true })
  .description("list deliveries, newest first (the default)")
  .argument("[webhook]", "its id or uid; without it, all the org's webhooks")
  .addOption(new Option("--status <status>", "only those in this status").choices(["pending", "retrying", ...FINISHED]))
  .option("--type <pattern>", "only these event types")
  .option("--event <id>", "only those of this event")
  .addOption(sinceOption())
  .addOption(untilOption())
  .option("--all-orgs", "look across every org")
  .addOption(limitOption())
  .addOption(allOption())
  .addOption(formatOption());

listCommand.action(
  withClient(async (client, options: WithShared<ListOptions>, webhook: string | undefined) => {
    const { format } = options;
    // An export that stopped after the first few would look complete.
    const all = options.all || (format !== undefined && listCommand.getOptionValueSource("limit") === "default");
    const { shown, pageSize } = limits({ ...options, all });
    const deliveries = atMost(shown, findDeliveries(client, webhook, options, pageSize));
    if (format) return printExport(deliveries, format, deliveryExportColumns);
    const columns: Columns<Delivery> = {
      ...(options.allOrgs && { ORG: ({ org }) => org }),
      ...(webhook === undefined && { WEBHOOK: ({ webhook_id }) => webhook_id }),
      ...deliveryColumns,
    };
    await printList(deliveries, { columns, empty: "No deliveries found." }, options);
  }),
);

onDelivery("show", "show a delivery and its attempts").action(
  withClient(async (client, options, webhook: string, id: number) => {
    const delivery = await client.deliveries.get(webhook, id);
    const { attempts, ...fields } = delivery;
    printRecord(options.json ? delivery : fields, options);
    if (options.json || attempts.length === 0) return;
    print("");
    printTable(attempts, attemptColumns);
  }),
);

onDelivery("retry", "try a failed delivery again now, unless it has succeeded").action(
  withClient(async (client, options, webhook: string, id: number) => {
    const delivery = await client.deliveries.retry(webhook, id);
    const said =
      delivery.status === "succeeded" ? `Delivery ${id} has already succeeded.` : `Queued a retry of delivery ${id}.`;
    printOutcome(said, delivery, options);
  }),
);

onDelivery("redeliver", "make one extra attempt, even of a delivery that has succeeded").action(
  withClient(async (client, options, webhook: string, id: number) => {
    printOutcome(`Queued an extra attempt of delivery ${id}.`, await client.deliveries.redeliver(webhook, id), options);
  }),
);

onDelivery("skip", "give up on a waiting delivery, so that the queue moves").action(
  withClient(async (client, options, webhook: string, id: number) => {
    printOutcome(`Skipped delivery ${id}.`, await client.deliveries.skip(webhook, id), options);
  }),
);

deliveriesCommand
  .command("replay")
  .description("queue finished deliveries again, in order")
  .argument("<webhook>", "its id or uid")
  .addOption(sinceOption().makeOptionMandatory())
  .addOption(untilOption())
  .addOption(new Option("--status <status>", "which ones (default: exhausted)").choices([...FINISHED, "all"]))
  .action(
    withClient(async (client, options: WithShared<Body<"replay">>, webhook: string) => {
      const { since, until, status } = options;
      const job = await awaitJob(await client.deliveries.replay(webhook, { since, until, status }), client.jobs.get);
      printOutcome(`Queued ${plural(job.processed, "delivery", "deliveries")} again.`, job, options);
    }),
  );
