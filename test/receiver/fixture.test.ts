import { copyFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { FEED_KEY, fakeFeed } from "./fake-feed.js";
import { inRepository } from "./program.js";
import { deadLetters, deliver, envelope, newInbox, testReceiver } from "./support.js";

// The file stands for users' inboxes: never regenerate it. It holds `done` (card c1, applied at 10:00:00.5),
// `dead` (c2), `waiting` and `behind` (both c3), and a place in the feed since 2026-10-01.
test("an inbox of format 1 opens with its ids, marks, backlog, dead letters and place in the feed", async () => {
  const inbox = await newInbox();
  copyFileSync(inRepository("test/fixtures/inbox-format-1.db"), inbox);
  const feed = await fakeFeed();
  const seen = [];
  const receiver = testReceiver({ inbox, mode: "inline", feed: { url: feed.url, key: FEED_KEY } });
  receiver.onLatest("*", ({ id }, { rawData }) => seen.push(`${id} ${rawData}`));

  await receiver.drain();
  await deliver(receiver, envelope({ id: "done", created_at: "2027-01-01T00:00:00Z" }), envelope({ id: "stale" }));
  expect(seen).toEqual(['waiting {"n":3}', 'behind {"n":4}']);
  expect(await deadLetters(receiver)).toMatchObject([{ id: "dead", error: "no stock" }]);
  await receiver.reconcile();
  expect(feed.queries[0].get("created_since")).toBe("2026-10-01");
});

test("a file that is no database is refused clearly", async () => {
  const inbox = await newInbox();
  writeFileSync(inbox, "notes, not a database ".repeat(50));
  await expect(deadLetters(testReceiver({ inbox }))).rejects.toThrow(
    "The inbox cannot be opened: file is not a database",
  );
});
