import { measureInbox } from "../receiver/inbox.js";
import { measureVerify } from "../receiver/verify.js";
import { formatNumber } from "../report/markdown.js";
import { Table } from "../report/table.js";
import type { Scenario } from "../trial.js";

const RATIO = "Ratio";

export const verifying: Scenario = async (trial) => {
  const table = new Table("Verifying", "Verifications a second. Both check the same bytes and parse them as JSON.");
  for (const { bytes, inturn, baseline, ratio } of await measureVerify(trial.options.rounds)) {
    const row = `${formatNumber(bytes / 1000)} KB`;
    table.add(row, { "`inturn/verify`": inturn, "`standardwebhooks`": baseline, [RATIO]: ratio });
    table.require(row, RATIO, { atLeast: 2 });
  }
  return [table];
};

export const durableInbox: Scenario = async (trial) => {
  const table = new Table(
    "A receiver with a durable inbox",
    "1 KB deliveries a second from 64 senders, beside a `node:http` receiver that commits one row per request. The ratio is of handled deliveries.",
  );
  for (const objects of [1000, 0]) {
    const result = await measureInbox({ count: trial.scaled(15_000), objects, rounds: trial.options.rounds });
    const row = objects > 0 ? `${formatNumber(objects)} objects` : "No objects, so one queue";
    table.add(row, {
      "Inturn, answered": result.inturnAnswered,
      "Inturn, also handled": result.inturn,
      "Plain receiver": result.baseline,
      [RATIO]: result.ratio,
    });
    table.require(row, RATIO, { atLeast: 2 });
  }
  return [table];
};
