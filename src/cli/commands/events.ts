import { Option } from "commander";
import type { Client, Delivery, EventOf, FeedQuery } from "../../client/index.js";
import { LIMITS } from "../../protocol/limits.js";
import { minify, stringifyWithData } from "../../protocol/raw-json.js";
import {
  allOption,
  commaList,
  instant,
  type LimitOptions,
  limitOption,
  limits,
  type ObjectName,
  objectName,
} from "../arguments.js";
import { awaitJob } from "../await-job.js";
import { addCatalogCommands } from "../catalog/commands.js";
import { confirm, yesOption } from "../confirm.js";
import { clientCommand, type WithShared, withClient } from "../connection.js";
import { deliveryColumns } from "../delivery-view.js";
import { followFeed } from "../follow-feed.js";
import {
  atMost,
  type Columns,
  cells,
  type OutputOptions,
  printList,
  printOutcome,
  printPaced,
  printRecord,
} from "../output.js";
import { stopSignal } from "../stop-signal.js";
import { note, plural, print } from "../terminal.js";

interface ListOptions extends LimitOptions, OutputOptions {
  type?: string[];
  since?: string;
  until?: string;
  object?: ObjectName;
  allOrgs?: boolean;
  follow?: boolean;
}

const objectOf = ({ object }: EventOf) => object && `${object.type}:${object.id}`;

const eventColumns: Columns<EventOf> = {
  CREATED: (event) => event.created_at,
  ID: (event) => event.id,
  TYPE: (event) => event.type,
  OBJECT: objectOf,
  DATA: (event) => minify(event.data_text),
};

function toJson({ data: _parsed, data_text, ...fields }: EventOf): string {
  return stringifyWithData(fields, minify(data_text));
}

async function listEvents(client: Client, options: ListOptions): Promise<void> {
  const { type, since, until, object, allOrgs } = options;
  const columns: Columns<EventOf> = allOrgs ? { ORG: (event) => event.org, ...eventColumns } : eventColumns;
  const query: FeedQuery = {
    type,
    created_since: since,
    object_type: object?.type,
    object_id: object?.id,
    all_orgs: allOrgs,
  };
  if (options.follow) {
    const events = await followFeed(client, query, stopSignal());
    note("Following the feed. Ctrl-C stops.");
    for await (const event of events) await printPaced(options.json ? toJson(event) : cells(event, columns).join("  "));
    return;
  }
  const { shown, pageSize } = limits(options);
  const order = since || options.all ? "asc" : "desc";
  const events = client.events.list({ ...query, created_before: until, order, limit: pageSize });
  await printList(atMost(shown, events), { columns, toJson, empty: "No events found." }, options);
}

export const eventsCommand = clientCommand("events").description("read and follow the feed; event types; erasure");

eventsCommand
  .command("list", { isDefault: true })
  .description("list events: newest first, or oldest first with --since or --all (the default)")
  .option("--type <patterns>", "only these types, such as 'card.*'", commaList)
  .option("--since <time>", "from this time on: a date, a time, or how long ago, like 2h", instant)
  .option("--until <time>", "before this time", instant)
  .option("--object <type:id>", "only those about this object", objectName)
  .option("--all-orgs", "look across every org")
  .addOption(limitOption())
  .addOption(allOption())
  .addOption(new Option("-f, --follow", "print new events as they come").conflicts(["until", "limit", "all"]))
  .action(withClient(listEvents));

eventsCommand
  .command("show")
  .description("show an event")
  .argument("<event>", "its id")
  .action(
    withClient(async (client, options, id: string) => {
      const event = await client.events.get(id);
      const { data_text, ...fields } = event;
      if (options.json) print(toJson(event));
      else printRecord({ ...fields, object: objectOf(event), data: minify(data_text) }, options);
    }),
  );

eventsCommand
  .command("deliveries")
  .description("show where an event went")
  .argument("<event>", "its id")
  .action(
    withClient(async (client, options, id: string) => {
      const { EVENT: _id, TYPE: _type, ...rest } = deliveryColumns;
      const columns: Columns<Delivery> = { WEBHOOK: (delivery) => delivery.webhook_id, ...rest };
      const deliveries = client.events.deliveries(id, { limit: LIMITS.pageItems });
      const { deleted_webhooks: deleted } = await deliveries;
      const empty = deleted > 0 ? "None of its deliveries is left." : "No webhook was sent this event.";
      await printList(deliveries, { columns, empty }, options);
      if (deleted > 0) note(`It went to ${plural(deleted, "webhook")} since deleted.`);
    }),
  );

addCatalogCommands(eventsCommand);

eventsCommand
  .command("erase")
  .description("blank the data of some events, and skip their waiting deliveries")
  .argument("[events...]", "their ids")
  .option("--object <type:id>", "every event about this object", objectName)
  .addOption(yesOption())
  .action(
    withClient(async (client, options: WithShared<{ object?: ObjectName; yes?: boolean }>, ids: string[]) => {
      const { object } = options;
      if (Boolean(object) === ids.length > 0) throw new Error("Give either the ids of events, or --object.");
      const what = object ? `every event about ${object.type}:${object.id}` : plural(ids.length, "event");
      await confirm(`erase the data of ${what}`, options);
      const started = await client.erasures.create(object ? { object } : { event_ids: ids });
      const job = await awaitJob(started, client.erasures.get);
      printOutcome(`Erased the data of ${plural(job.processed, "event")}.`, job, options);
    }),
  );
