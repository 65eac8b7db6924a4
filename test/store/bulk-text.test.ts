import { describe, expect, test } from "vitest";
import { feedOf, shareServer } from "../api/harness.js";
import { STORES } from "../support/test-server.js";

const TEXTS = ["NULL", "null", '"', "\\", '\\"', "{a,b}", "'", "a b", "1", "ü😀", "$1", "?"];

describe.each(STORES)("on %s", (store) => {
  const server = shareServer(store);

  test("text that looks like the syntax of an array stays text, beside real nulls", async () => {
    const org = await server.newOrg();
    const events = TEXTS.flatMap((text) => [
      { type: "a", object: { type: text, id: text }, data: text },
      { type: "a", data: null },
    ]);
    await org.post("/v1/events/batch", { events });
    expect(await feedOf(org)).toMatchObject(events.map((event) => ({ object: null, ...event })));
  });
});
