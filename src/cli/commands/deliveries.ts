import { Option } from "commander";
import type { Body, DeliveryStatus } from "../../client/index.js";
import { allOption, instant, type LimitOptions, limitOption, limits, wholeNumber } from "../arguments.js";
import { awaitJob } from "../await-job.js";
import { clientCommand, type WithShared, withClient } from "../connection.js";
import { attemptColumns, deliveryColumns } from "../delivery-view.js";
import { atMost, printList, printOutcome, printRecord, printTable } from "../output.js";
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

deliveriesCommand
  .command("list", { isDefault: true })
  .description("list a webhook's deliveries, newest first (the default)")
  .argument("<webhook>", "its id or uid")
  .addOption(new Option("--status <status>", "only those in this status").choices(["pending", "retrying", ...FINISHED]))
  .option("--type <pattern>", "only these event types")
  .option("--event <id>", "only those of this event")
  .addOption(limitOption())
  .addOption(allOption())
  .action(
    withClient(
      async (
        client,
        options: WithShared<LimitOptions & { status?: DeliveryStatus; type?: string; event?: string }>,
        id: string,
      ) => {
        const { status, type, event } = options;
        const { shown, pageSize } = limits(options);
        const deliveries = client.deliveries.list(id, { status, type, event_id: event, limit: pageSize });
        await printList(
          atMost(shown, deliveries),
          { columns: deliveryColumns, empty: "No deliveries found." },
          options,
        );
      },
    ),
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
  .requiredOption("--since <time>", "from this time on: a date, a time, or how long ago, like 2h", instant)
  .option("--until <time>", "and before this time", instant)
  .addOption(new Option("--status <status>", "which ones (default: exhausted)").choices([...FINISHED, "all"]))
  .action(
    withClient(async (client, options: WithShared<Body<"replay">>, webhook: string) => {
      const { since, until, status } = options;
      const job = await awaitJob(await client.deliveries.replay(webhook, { since, until, status }), client.jobs.get);
      printOutcome(`Queued ${plural(job.processed, "delivery", "deliveries")} again.`, job, options);
    }),
  );
