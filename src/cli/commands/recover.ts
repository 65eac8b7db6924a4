import type { Job } from "../../client/index.js";
import { sinceOption, untilOption } from "../arguments.js";
import { awaitJob } from "../await-job.js";
import { clientCommand, type WithShared, withClient } from "../connection.js";
import { printOutcome } from "../output.js";
import { plural } from "../terminal.js";

type Options = WithShared<{ since: string; until?: string; allOrgs?: boolean; dryRun?: boolean }>;

export const recoverCommand = clientCommand("recover")
  .description("after an outage: resume what failures paused, and replay what was exhausted")
  .addOption(sinceOption().makeOptionMandatory())
  .addOption(untilOption())
  .option("--all-orgs", "recover every org")
  .option("--dry-run", "only count")
  .action(
    withClient(async (client, options: Options) => {
      const { since, until, allOrgs, dryRun } = options;
      const recovery = await client.recoveries.create({ since, until, all_orgs: allOrgs, dry_run: dryRun });
      const webhooks = plural(recovery.webhooks, "webhook");
      const deliveries = (count: number) => plural(count, "delivery", "deliveries");
      if (dryRun)
        return printOutcome(
          `Would resume ${webhooks} and replay ${deliveries(recovery.deliveries)}.`,
          recovery,
          options,
        );
      const job = await awaitJob(recovery as Job, client.jobs.get);
      printOutcome(
        `Resumed ${webhooks} and queued ${deliveries(job.processed)} again.`,
        { ...recovery, ...job },
        options,
      );
    }),
  );
