import type { RejectedEvent } from "../../client/index.js";
import { minify, stringifyWithData } from "../../protocol/raw-json.js";
import { allOption, type LimitOptions, limitOption, limits, wholeNumber } from "../arguments.js";
import { confirm, yesOption } from "../confirm.js";
import { clientCommand, type WithShared, withClient } from "../connection.js";
import { atMost, type Columns, printList, printOutcome } from "../output.js";

const columns: Columns<RejectedEvent> = {
  ID: (event) => event.id,
  ORG: (event) => event.org,
  TYPE: (event) => event.type,
  EVENT: (event) => event.event_id,
  REJECTED: (event) => event.rejected_at,
  REASON: (event) => event.reason,
};

function toJson({ data: _parsed, data_text, ...fields }: RejectedEvent & { data_text: string }): string {
  return stringifyWithData(fields, minify(data_text));
}

export const rejectedCommand = clientCommand("rejected").description(
  "list, retry and discard SQL publishes that were refused after their commit",
);

rejectedCommand
  .command("list", { isDefault: true })
  .description("list them, oldest first (the default)")
  .addOption(limitOption())
  .addOption(allOption())
  .action(
    withClient(async (client, options: WithShared<LimitOptions>) => {
      const { shown, pageSize } = limits(options);
      const events = atMost(shown, client.rejectedEvents.list({ limit: pageSize }));
      await printList(events, { columns, toJson, empty: "Nothing was rejected." }, options);
    }),
  );

rejectedCommand
  .command("retry")
  .description("offer one again, as after mending its schema")
  .argument("<id>", "its number in the list", wholeNumber)
  .option("--force", "even if its object has a later event")
  .action(
    withClient(async (client, options: WithShared<{ force?: boolean }>, id: number) => {
      await client.rejectedEvents.retry(id, { force: options.force });
      printOutcome(`Queued ${id} to be checked again.`, { id, queued: true }, options);
    }),
  );

rejectedCommand
  .command("discard")
  .description("give up on one")
  .argument("<id>", "its number in the list", wholeNumber)
  .addOption(yesOption())
  .action(
    withClient(async (client, options: WithShared<{ yes?: boolean }>, id: number) => {
      await confirm(`discard rejected event ${id}`, options);
      await client.rejectedEvents.discard(id);
      printOutcome(`Discarded ${id}.`, { id, discarded: true }, options);
    }),
  );
