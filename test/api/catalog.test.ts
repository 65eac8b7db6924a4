import { randomUUID } from "node:crypto";
import { describe, expect, test } from "vitest";
import { LIMITS } from "#dist/protocol/limits";
import { MOST_SETTINGS_BYTES } from "#dist/store/webhooks/settings-quota";
import { STORES } from "../support/test-server.js";
import { addWebhook, feedOf, IDLE_URL, invalid, readAll, refusal, shareServer, times } from "./harness.js";

const CATALOG = "/v1/webhooks/events";
const namesIn = async (api, prefix: string) =>
  (await readAll(api, `${CATALOG}?limit=1000`)).map(({ name }) => name).filter((name) => name.startsWith(prefix));

describe.each(STORES)("on %s", (store) => {
  const server = shareServer(store);

  test("the catalog starts empty", async () => {
    expect(await server.api.get(CATALOG)).toEqual({ data: [], next_cursor: null, has_more: false });
  });

  test("a declaration keeps its digits, and is enforced by them", async () => {
    const org = await server.newOrg();
    const texts = '"schema":{"maximum":9007199254740993},"example":1.10';
    expect((await server.api.request("PUT", "/v1/event-types/exact", `{${texts}}`)).text).toContain(texts);
    expect((await org.request("GET", CATALOG)).text).toContain(texts);
    const publish = (digits: string) => org.request("POST", "/v1/events", `{"type":"exact","data":${digits}}`);
    expect((await publish("9007199254740993")).status).toBe(202);
    expect(await publish("9007199254740993.1")).toMatchObject(refusal(422, "schema_violation", "9007199254740993."));
  });

  test.each(["constructor", "__proto__", "toString"])("%s is a name like any other", async (type) => {
    const org = await server.newOrg();
    const { id } = await addWebhook(org, { events: [type] });
    await org.post(`/v1/webhooks/${id}/pause`);
    await org.post("/v1/events", { type, data: 1 });
    expect((await org.get(CATALOG)).data).toContainEqual(expect.objectContaining({ name: type, description: null }));
    expect((await org.get(`/v1/webhooks/${id}/deliveries?type=${type}`)).data).toHaveLength(1);
  });

  test("a deleted type leaves every catalog and its events remain, until it is published again", async () => {
    const [org, other] = [await server.newOrg(), await server.newOrg()];
    await server.api.put("/v1/event-types/typo.a", { schema: { type: "integer" } });
    for (const each of [org, other]) await each.post("/v1/events", { type: "typo.a", data: 1 });
    await server.api.delete("/v1/event-types/typo.a");
    for (const each of [org, other, server.api]) expect(await namesIn(each, "typo.")).toEqual([]);
    expect(await feedOf(org, "type=typo.a")).toHaveLength(1);
    expect(await server.api.request("DELETE", "/v1/event-types/typo.a")).toMatchObject(refusal(404, "not_found"));
    await org.post("/v1/events", { type: "typo.a", data: "any" });
    expect([await namesIn(org, "typo."), await namesIn(other, "typo.")]).toEqual([["typo.a"], []]);
  });

  test("a deprecated type is marked, and subscribing to it by name gives a warning", async () => {
    const org = await server.newOrg();
    await server.api.put("/v1/event-types/old.a", { deprecated: true });
    expect((await org.get(CATALOG)).data).toContainEqual(expect.objectContaining({ name: "old.a", deprecated: true }));
    const { warnings } = await addWebhook(org, { events: ["old.a", "old.*"] });
    expect(warnings).toEqual([expect.stringContaining("old.a is deprecated")]);
  });

  test("several types are declared all or none", async () => {
    const declare = (...types: object[]) => server.api.request("PUT", "/v1/event-types", { types });
    const good = { name: "bulk.a", schema: { type: "string" } };
    expect(await declare(good, { name: "bulk.b", schema: { type: 1 } })).toMatchObject(invalid("types[1].schema"));
    expect(await declare(good, good)).toMatchObject(invalid("types[1].name"));
    expect(await declare(good, { name: "webhook.x" })).toMatchObject(invalid("types[1].name"));
    expect((await declare({ name: "bulk.b" }, { ...good, example: 1 })).body.field).toBe("types[1].example");
    expect(await namesIn(server.api, "bulk.")).toEqual([]);
    expect((await declare({ name: "bulk.b", example: { schema: 1 } }, good)).status).toBe(204);
    expect((await readAll(server.api, CATALOG)).filter(({ name }) => name.startsWith("bulk."))).toMatchObject([
      good,
      { name: "bulk.b", schema: null, example: { schema: 1 } },
    ]);
  });

  test("a large catalog is declared in one call, with an audit entry for each type", async () => {
    const types = times(300, () => ({ name: `many.${randomUUID()}` }));
    await server.api.put("/v1/event-types", { types });
    expect(await namesIn(server.api, "many.")).toHaveLength(300);
    const target = types[7].name;
    expect(await readAll(server.api, `/v1/audit-log?target=${target}`)).toMatchObject([
      { action: "event_type.declared", target },
    ]);
  });

  test("a check that would never end is refused, and another org publishes meanwhile", async () => {
    const [noisy, quiet] = [await server.newOrg(), await server.newOrg()];
    await server.api.put("/v1/event-types/costly", { schema: { pattern: "^(a+)+$" } });
    const endless = noisy.request("POST", "/v1/events", { type: "costly", data: `${"a".repeat(60)}!` });
    // One is checked in the store's step, and the other is large enough to need a thread of its own.
    for (const data of ["a", "a".repeat(600_000)]) await quiet.post("/v1/events", { type: "costly", data });
    expect(await endless).toMatchObject(refusal(422, "schema_violation", `${LIMITS.schemaCheckSeconds} s`));
    expect([(await feedOf(noisy)).length, (await feedOf(quiet)).length]).toEqual([0, 2]);
  });

  test("a batch whose schema is too large for the store's step is still judged whole", async () => {
    const org = await server.newOrg();
    const properties = Object.fromEntries(times(25_000, (at) => [`p${at}`, { type: "integer" }]));
    await server.api.put("/v1/event-types/wide", { schema: { properties } });
    const batch = (...values: unknown[]) =>
      org.request("POST", "/v1/events/batch", { events: values.map((p7) => ({ type: "wide", data: { p7 } })) });
    expect((await batch(1, "two", 3)).body.field).toBe("events[1].data.p7");
    expect((await batch(1, 2)).status).toBe(202);
    expect((await feedOf(org)).map(({ data }) => data.p7)).toEqual([1, 2]);
    await server.api.delete("/v1/event-types/wide");
  });

  test("an org's filters have a size in all, past which small webhooks still fit", async () => {
    const org = await server.newOrg();
    const large = { url: IDLE_URL, events: ["none"], filter: { "data.text": "x".repeat(64_000) } };
    for (let count = 1; count < MOST_SETTINGS_BYTES / 64_400 - 1; count++) await addWebhook(org, large);
    const answers = [];
    for (const _ of times(3, Number)) answers.push(await org.request("POST", "/v1/webhooks", large));
    expect([answers[0].status, answers[2]]).toMatchObject([201, refusal(422, "limit_reached", "4 MiB")]);
    const { id } = await addWebhook(org);
    expect((await org.request("PATCH", `/v1/webhooks/${id}`, large)).body.code).toBe("limit_reached");
  });

  test("an org that fills its catalog leaves room in the others'", async () => {
    const [greedy, other] = [await server.newOrg(), await server.newOrg()];
    for (let batch = 0; batch <= LIMITS.learnedTypes / 1000; batch++) {
      await greedy.post("/v1/events/batch", {
        events: times(1000, (at) => ({ type: `learned.${batch}.${at}`, data: 1 })),
      });
    }
    await other.post("/v1/events", { type: "order.paid", data: 1 });
    expect(await namesIn(greedy, "learned.")).toHaveLength(LIMITS.learnedTypes);
    expect(await namesIn(other, "order.")).toEqual(["order.paid"]);
    expect((await addWebhook(other, { events: ["order.*"] })).warnings).toEqual([]);
  });
});
