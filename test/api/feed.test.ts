import fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { FakeClock } from "../support/fake-clock.js";
import { STORES } from "../support/test-server.js";
import { addKey, addWebhook, feedOf, invalid, readAll, refusal, shareServer, times } from "./harness.js";

const FEED = "/v1/webhook-events";
const TYPES = ["card", "card.made", "card.pin.set", "cards.made", "Card.made", "a.b.c.d.e", "a.b.c.x.e"];
const PATTERNS: Record<string, RegExp> = {
  "*": /./,
  card: /^card$/,
  "card.*": /^card\./,
  "card.pin.*": /^card\.pin\./,
  "Card.made": /^Card\.made$/,
  "a.b.c.d.*": /^a\.b\.c\.d\./,
  "never.*": /^never\./,
};
const idsOf = (events: { id: string }[]) => events.map((event) => event.id);

describe.each(STORES)("on %s", (store) => {
  const clock = new FakeClock();
  const server = shareServer(store, { clock });
  let org;
  let all: any[];

  beforeAll(async () => {
    org = await server.newOrg();
    const object = (n: number) => (n % 4 === 0 ? null : { type: `kind${n % 2}`, id: String(n % 5) });
    const events = times(60, (n) => ({ type: TYPES[n % TYPES.length], data: { n }, object: object(n) }));
    const { data } = await org.post("/v1/events/batch", { events });
    all = events.map((event, at) => ({ ...event, ...data[at] }));
  });

  test("any filters, order and page size give just the events that match", async () => {
    const time = fc.nat(59).map((at) => all[at].created_at);
    const queries = fc.record(
      {
        limit: fc.integer({ min: 5, max: 30 }),
        type: fc.subarray(Object.keys(PATTERNS), { minLength: 1, maxLength: 3 }),
        object_type: fc.constantFrom("kind0", "kind1"),
        object_id: fc.constantFrom("1", "2", "9"),
        created_since: time,
        created_before: time,
        order: fc.constantFrom("asc", "desc"),
        all_orgs: fc.boolean(),
      },
      { requiredKeys: ["limit"] },
    );
    const check = fc.asyncProperty(
      queries,
      fc.subarray(["object_type", "object_id", "created_since", "created_before"]),
      async (given, dropped) => {
        const query = Object.fromEntries(Object.entries(given).filter(([name]) => !dropped.includes(name))) as any;
        const wanted = all.filter(
          ({ type, object, created_at }) =>
            (query.type ?? ["*"]).some((pattern) => PATTERNS[pattern].test(type)) &&
            (!query.object_type || object?.type === query.object_type) &&
            (!query.object_id || object?.id === query.object_id) &&
            created_at >= (query.created_since ?? "") &&
            created_at < (query.created_before ?? "9"),
        );
        const pairs = Object.entries(query).flatMap(([name, value]) => [value].flat().map((each) => `${name}=${each}`));
        const found = await readAll(org, `${FEED}?${pairs.join("&")}`);
        expect(idsOf(found)).toEqual(idsOf(query.order === "desc" ? wanted.reverse() : wanted));
      },
    );
    await fc.assert(check, { seed: 7, numRuns: 40 });
  });

  test.each([
    ["2026-10-20", 60],
    ["2026-10-21", 0],
    ["1900-01-01", 60],
    ["9999-12-31", 0],
    ["2026-10-20T10:00:00.000010%2B02:00", 50],
    ["2026-10-20T10:00:00.000010+02:00", 50],
  ])("created_since=%s is the instant meant", async (since, count) => {
    expect(await feedOf(org, `created_since=${since}`)).toHaveLength(count);
  });

  test.each([
    "created_since=2026-10-20T08:00:00",
    "created_before=2026-02-30",
    "limit=0",
    "limit=1001",
    "limit=ten",
    "limit=1&limit=2",
    "order=newest",
    "all_orgs=yes",
    "object_id=%00",
    "cursor=nonsense",
    "typ=card",
  ])("%s is refused", async (query) => {
    expect(await org.request("GET", `${FEED}?${query}`)).toMatchObject(invalid(query.split("=")[0]));
  });

  test("a page holds 50 by default, and its cursor is for its own org and order", async () => {
    const { data, next_cursor, has_more } = await org.get(FEED);
    expect([data.length, has_more]).toEqual([50, true]);
    expect(await org.request("GET", `${FEED}?cursor=${next_cursor}&order=desc`)).toMatchObject(invalid("cursor"));
    expect(await org.request("GET", `${FEED}?cursor=${next_cursor}`, undefined, { org: "default" })).toMatchObject(
      invalid("cursor"),
    );
  });

  test("a changed cursor is refused or read, and never breaks a list", async () => {
    const own = await server.newOrg();
    const [{ id }] = [await addWebhook(own), await addWebhook(own)];
    for (const { id } of await readAll(own, "/v1/webhooks")) await own.post(`/v1/webhooks/${id}/pause`);
    const [event] = (await own.post("/v1/events/batch", { events: times(2, (n) => ({ type: `t${n}`, data: n })) }))
      .data;
    for (const _ of [1, 2]) await addKey(own, "viewer", ["events:read"]);
    const lists = [
      "orgs?",
      "keys?",
      "audit-log?",
      "webhooks?",
      "webhooks?all_orgs=true&",
      "webhooks/events?",
      `webhooks/${id}/deliveries?`,
    ];
    lists.push(
      ...["?", "?order=desc&", "?all_orgs=true&", "?type=t0&type=t1&", `/${event.id}/deliveries?`].map(
        (end) => `webhook-events${end}`,
      ),
    );
    const odd = [
      0,
      -1,
      1.5,
      2 ** 31,
      Number.MAX_SAFE_INTEGER,
      "\0",
      "'",
      null,
      ...fc.sample(fc.jsonValue({ maxDepth: 1 }), { seed: 7, numRuns: 3 }),
    ];
    for (const list of lists) {
      const parts = JSON.parse(Buffer.from((await own.get(`/v1/${list}limit=1`)).next_cursor, "base64url").toString());
      for (const changed of parts.slice(1).flatMap((_, at) => odd.map((value) => parts.with(at + 1, value)))) {
        const { status } = await own.request(
          "GET",
          `/v1/${list}cursor=${Buffer.from(JSON.stringify(changed)).toString("base64url")}`,
        );
        expect([200, 410, 422], `${list} ${JSON.stringify(changed)}`).toContain(status);
      }
    }
  });

  test("webhook_id shows what that webhook subscribes to, however rare", async () => {
    const own = await server.newOrg();
    const empty = await own.get(FEED);
    for (let batch = 0; batch < 6; batch++)
      await own.post("/v1/events/batch", { events: times(1000, (n) => ({ type: "tick", data: batch * 1000 + n })) });
    await own.post("/v1/events", { type: "rare", data: 3 });
    const { id } = await addWebhook(own, { events: ["tick"], filter: { data: { $in: [3, 5998, 5999] } } });
    expect(await readAll(own, `${FEED}?webhook_id=${id}&limit=2`)).toMatchObject([
      { data: 3 },
      { data: 5998 },
      { data: 5999 },
    ]);
    expect(await own.get(`${FEED}?type=rare&cursor=${empty.next_cursor}`)).toMatchObject({
      data: [{ data: 3 }],
      has_more: false,
    });
    expect((await org.request("GET", `${FEED}?webhook_id=${id}`)).status).toBe(404);
    const passed = await own.get(`${FEED}?type=none`);
    expect((await own.get(`${FEED}?cursor=${passed.next_cursor}`)).data).toEqual([]);
  });

  test("readers beside 16 publishers get each event exactly once, in order", async () => {
    const orgs = [await server.newOrg(), await server.newOrg()];
    let publishing = true;
    async function follow(filter: string) {
      const seen: any[] = [];
      for (let cursor = "", more = true; more; ) {
        more = publishing;
        const page = await orgs[0].get(`${FEED}?limit=25&type=load.*${filter}${cursor}`);
        seen.push(...page.data);
        cursor = `&cursor=${page.next_cursor}`;
        more ||= page.has_more;
      }
      return seen;
    }
    const readers = Promise.all([follow(""), follow("&all_orgs=true")]);
    const published = await Promise.all(
      times(16, async (publisher) => {
        const own: any[] = [];
        for (let n = 0; n < 20; n++) {
          clock.advance(n % 2);
          own.push(await orgs[publisher % 2].post("/v1/events", { type: "load.tick", data: n }));
        }
        return own;
      }),
    );
    publishing = false;
    const [one, across] = await readers;
    const inFirstOrg = published.filter((_, publisher) => publisher % 2 === 0).flat();
    expect(idsOf(one)).toEqual(idsOf(inFirstOrg.sort((a, b) => (a.created_at < b.created_at ? -1 : 1))));
    expect(idsOf(across).sort()).toEqual(idsOf(published.flat()).sort());
  });

  test("a cursor from before the kept tail gets 410, and one at its edge goes on", async () => {
    const own = await server.newOrg();
    await own.post("/v1/events/batch", { events: times(2, (data) => ({ type: "old", data })) });
    const cursorsAt = (limit: number) =>
      Promise.all(
        [`${FEED}?type=old`, `${FEED}?type=old&all_orgs=true`].map(
          async (list) => `${list}&cursor=${(await own.get(`${list}&limit=${limit}`)).next_cursor}`,
        ),
      );
    const [behind, caughtUp] = [await cursorsAt(1), await cursorsAt(2)];
    clock.advance(31 * 86_400_000);
    await own.post("/v1/events", { type: "old", data: "new" });
    for (const path of behind)
      await expect.poll(() => own.request("GET", path)).toMatchObject(refusal(410, "cursor_expired"));
    for (const path of caughtUp) expect((await own.get(path)).data).toMatchObject([{ data: "new" }]);
    expect(await feedOf(own, "created_since=2001-01-01")).toMatchObject([{ data: "new" }]);
  });
});
