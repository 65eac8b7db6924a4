import type { Usage } from "../../client/index.js";
import { LIMITS } from "../../protocol/limits.js";
import { sinceOption, untilOption } from "../arguments.js";
import { clientCommand, type WithShared, withClient } from "../connection.js";
import { type ExportOptions, formatOption, printExport } from "../export.js";
import { printList } from "../output.js";

const fields = {
  day: (usage: Usage) => usage.day,
  org: (usage: Usage) => usage.org,
  events: (usage: Usage) => usage.events,
  deliveries: (usage: Usage) => usage.deliveries,
};
const columns = Object.fromEntries(Object.entries(fields).map(([name, read]) => [name.toUpperCase(), read]));

export const usageCommand = clientCommand("usage")
  .description("count events and deliveries for each org and day, by default the last 30")
  .addOption(sinceOption())
  .addOption(untilOption())
  .addOption(formatOption())
  .action(
    withClient(async (client, options: WithShared<ExportOptions & { since?: string; until?: string }>) => {
      const { since, until, format } = options;
      const days = client.usage.list({ since, until, limit: LIMITS.pageItems });
      if (format) await printExport(days, format, fields);
      else await printList(days, { columns, empty: "Nothing was published in that time." }, options);
    }),
  );
