// Handles what its inbox holds and exits, unless the event `poison` kills it first. It prints each attempt.
import { writeSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createReceiver } from "#dist/receiver/index";

const { INTURN_WEBHOOK_SECRET, INTURN_INBOX, BYSTANDERS = 0 } = process.env;

const receiver = createReceiver({ secrets: INTURN_WEBHOOK_SECRET, inbox: INTURN_INBOX, retryScheduleMs: [0] });
let waiting = 0;
receiver.on("*", async ({ id }, { attempt }) => {
  writeSync(1, `${id}#${attempt}\n`);
  if (id === "poison") {
    while (waiting < Number(BYSTANDERS) && attempt <= 2) await sleep(5);
    process.kill(process.pid, "SIGKILL");
  }
  if (!id.startsWith("bystander")) return;
  // A bystander is at work during the first two crashes, and then needs its one retry.
  waiting++;
  if (attempt <= 2) await sleep(60_000);
  if (attempt === 3) throw new Error("no stock");
});
await receiver.drain();
await receiver.close();
