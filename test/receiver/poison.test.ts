import { describe, expect, test } from "vitest";
import { readFacts, toEntry } from "#dist/receiver/event";
import { openInbox } from "#dist/receiver/inbox/inbox";
import { inRepository, startProgram } from "./program.js";
import { deadLetters, envelope, newInbox, STORES, sql, testReceiver } from "./support.js";

describe.each(STORES)("on %s, an event whose handler kills the process", (store) => {
  /** Leaves the events in an inbox as a receiver would that died before it began on them. */
  async function inboxWith(events) {
    const inbox = await newInbox(store);
    const { driver } = await openInbox(inbox, 1, 0);
    await driver.add(events.map((json) => toEntry(readFacts({ json }), JSON.stringify(json))));
    await driver.close();
    return inbox;
  }

  async function restartUntilItLives(inbox: string, BYSTANDERS = 0) {
    const starts = [];
    for (let code = null; code === null && starts.length < 10; ) {
      const script = inRepository("test/receiver/poisoned-receiver.mjs");
      const program = startProgram(process.execPath, [script], { env: { INTURN_INBOX: inbox, BYSTANDERS } });
      code = await program.exited;
      starts.push(program.lines());
      const claims = "select 1 from pg_stat_activity where datname = current_database() and state like 'idle in%'";
      if (store === "PostgreSQL") await expect.poll(() => sql(inbox, claims)).toEqual([]);
    }
    return starts;
  }

  async function expectOnlyPoisonDead(inbox: string) {
    expect(await sql(inbox, "select id from inturn_inbox_events where state <> 'done'")).toEqual([{ id: "poison" }]);
    expect(await deadLetters(testReceiver({ inbox }))).toMatchObject([
      { id: "poison", attempts: 4, error: expect.stringContaining("The process died") },
    ]);
  }

  test("becomes a dead letter, and those that were running beside it do not", async () => {
    const of = (id: string, card = id) => envelope({ id, object: { type: "card", id: card } });
    const inbox = await inboxWith([of("bystander-1"), of("bystander-2"), of("poison"), of("behind", "poison")]);
    const attempts = (await restartUntilItLives(inbox, 2)).flat();
    expect(attempts.filter((line) => line.startsWith("poison"))).toEqual([1, 2, 3, 4].map((n) => `poison#${n}`));
    await expectOnlyPoisonDead(inbox);
  });

  test("is found among events without an object, whose order holds", async () => {
    const ids = Array.from({ length: 300 }, (_, index) => (index === 200 ? "poison" : `e${index}`));
    const inbox = await inboxWith(ids.map((id) => envelope({ id, object: null })));
    const starts = await restartUntilItLives(inbox);
    expect(starts).toHaveLength(5);
    expect([...new Set(starts.flat().map((line) => line.split("#")[0]))]).toEqual(ids);
    expect(starts.flat().length).toBeLessThan(300 + 100 + 4);
    await expectOnlyPoisonDead(inbox);
  });
});
