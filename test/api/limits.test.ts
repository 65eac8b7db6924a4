import { once } from "node:events";
import { request } from "node:http";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { OPERATOR_KEY } from "../support/api.js";
import { startSink } from "../support/sink.js";
import { STORES } from "../support/test-server.js";
import { addKey, addWebhook, feedOf, IDLE_URL, invalid, readAll, refusal, shareServer, times } from "./harness.js";

const MIB = 1024 * 1024;
const tooLarge = (limit: string) => refusal(413, "too_large", limit);
const ofBytes = (bytes: number) => `{"type":"a","data":"é${"x".repeat(bytes - 4)}"}`;
const ofDepth = (depth: number) => `{"type":"a","data":${"[".repeat(depth)}${"]".repeat(depth)}}`;
const batchOf = (events: string[]) => `{"events":[${events}]}`;
const SMALL = '{"type":"a","data":0}';

/** Sends waves until some are refused, and checks that no more got through than the time that passed allows. */
async function expectRate(perSecond: number, send: (at: number) => Promise<any>) {
  const [start, answers] = [performance.now(), [] as any[]];
  for (let wave = 0; wave < 20 && !answers.some((answer) => answer.status === 429); wave++)
    answers.push(...(await Promise.all(times(perSecond, send))));
  const refused = answers.filter((answer) => answer.status >= 300);
  expect(refused[0]).toMatchObject(refusal(429, "rate_limited", String(perSecond)));
  expect(refused[0].headers.get("retry-after")).toBe("1");
  expect(answers.length - refused.length).toBeLessThanOrEqual(perSecond * (1 + (performance.now() - start) / 1000));
  return answers.length - refused.length;
}

describe.each(STORES)("on %s", (store) => {
  const server = shareServer(store);

  test("an event may have 1 MiB of data, 128 levels deep", async () => {
    const org = await server.newOrg();
    for (const [path, wrap] of [
      ["/v1/events", (event: string) => event],
      ["/v1/events/batch", (event: string) => batchOf([event])],
    ] as const) {
      const send = (event: string) => org.request("POST", path, wrap(event));
      for (const event of [ofBytes(MIB), ofDepth(128)]) expect((await send(event)).status).toBe(202);
      for (const bytes of [MIB + 1, 20 * MIB]) expect(await send(ofBytes(bytes))).toMatchObject(tooLarge("1 MiB"));
      for (const depth of [129, 400_000]) expect(await send(ofDepth(depth))).toMatchObject(tooLarge("128"));
    }
    expect(await feedOf(org)).toHaveLength(4);
  });

  test("a batch may have 1,000 events and 16 MiB, and the feed pages it by bytes", async () => {
    const org = await server.newOrg();
    const send = (body: string) => org.request("POST", "/v1/events/batch", body);
    for (const count of [1001, 200_000])
      expect(await send(batchOf(times(count, () => SMALL)))).toMatchObject(tooLarge("1000"));
    expect(await send(batchOf(times(500_000, () => "[]")))).toMatchObject(tooLarge("values outside"));
    const full = batchOf(times(16, () => ofBytes(MIB - 100))).padEnd(16 * MIB - 16);
    expect(await send(`${full} `)).toMatchObject(tooLarge("16 MiB"));
    for (const body of [full, batchOf(times(1000, () => SMALL))]) expect((await send(body)).status).toBe(202);
    const { data, has_more } = await org.get("/v1/webhook-events?limit=1000");
    expect([data.length, has_more]).toEqual([1, true]);
    expect(await feedOf(org, `created_since=${data[0].created_at}`)).toHaveLength(1016);
  });

  test("a webhook may have a URL of 2,048 characters, 500 patterns and a filter of 64 KiB", async () => {
    const org = await server.newOrg();
    const create = (fields: object) => org.request("POST", "/v1/webhooks", { url: IDLE_URL, events: ["*"], ...fields });
    for (const [field, limit, ofSize] of [
      ["url", 2048, (size: number) => IDLE_URL.padEnd(size, "x")],
      ["events", 500, (size: number) => times(size, (n) => `t${n}`)],
      ["filter", 65_536, (size: number) => ({ id: "x".repeat(size - 9) })],
    ] as const) {
      expect((await create({ [field]: ofSize(limit) })).status).toBe(201);
      for (const size of [limit + 1, limit * 10])
        expect(await create({ [field]: ofSize(size) })).toMatchObject({
          ...invalid(field),
          ...refusal(422, "invalid_field", String(limit)),
        });
    }
  });

  test("a page of large webhooks ends early", async () => {
    const org = await server.newOrg();
    for (let made = 0; made < 30; made += 10)
      await Promise.all(times(10, () => addWebhook(org, { filter: { id: "x".repeat(65_000) } })));
    const first = await org.get("/v1/webhooks?limit=1000");
    const rest = await org.get(`/v1/webhooks?cursor=${first.next_cursor}`);
    expect([first.has_more, rest.has_more, first.data.length + rest.data.length]).toEqual([true, false, 30]);
  });

  test("publishes that outrun the disk are refused, and later ones go through", async () => {
    const org = await server.newOrg();
    const event = { type: "a", data: "x".repeat(MIB - 2) };
    const publish = () => server.inturn.publish(event, { org: org.uid, idempotencyKey: "stored once" });
    const outcomes = await Promise.all(
      times(60, () =>
        publish().then(
          () => "stored",
          (error) => error.code,
        ),
      ),
    );
    expect(new Set(outcomes)).toEqual(new Set(["stored", "overloaded"]));
    await org.post("/v1/events", SMALL);
  });

  test("an org may have 1,000 webhooks, also when they are made in parallel", async () => {
    const org = await server.newOrg();
    // Without a network, which would take most of the time.
    const create = () => server.inturn.client.forOrg(org.uid).webhooks.create({ url: IDLE_URL, events: ["*"] });
    for (let made = 0; made < 995; made += 5) await Promise.all(times(5, create));
    const last = await Promise.all(
      times(8, () => org.request("POST", "/v1/webhooks", { url: IDLE_URL, events: ["*"] })),
    );
    expect(last.filter((answer) => answer.status !== 201)).toMatchObject(
      times(3, () => refusal(422, "limit_reached", "1000")),
    );
    await org.delete(`/v1/webhooks/${last.find((answer) => answer.status === 201).body.id}`);
    await addWebhook(org);
  });

  test("an org's catalog learns 10,000 types, and further ones are still delivered", async () => {
    const [org, sink] = [await server.newOrg(), await startSink()];
    await addWebhook(org, { url: sink.url, events: ["late"] });
    for (let batch = 0; batch < 10; batch++)
      await org.post("/v1/events/batch", { events: times(1000, (n) => ({ type: `t${batch}_${n}`, data: 0 })) });
    await org.post("/v1/events", { type: "late", data: 0 });
    expect((await sink.next()).body.type).toBe("late");
    const names = (await readAll(org, "/v1/webhooks/events?limit=1000")).map(({ name }) => name);
    expect([names.length, names.includes("late")]).toEqual([10_000, false]);
  });

  test("an org may make 10 test sends a second", async () => {
    const [org, sink] = [await server.newOrg(), await startSink()];
    const webhooks = [await addWebhook(org, { url: sink.url }), await addWebhook(org, { url: sink.url })];
    const allowed = await expectRate(10, (at) => org.request("POST", `/v1/webhooks/${webhooks[at % 2].id}/test`));
    expect(allowed).toBeGreaterThanOrEqual(10);
    expect(sink.received).toHaveLength(allowed);
  });

  test("an org's key has a limit of its own, which its sessions share", async () => {
    const org = await server.newOrg();
    const [{ key }, other] = [
      await addKey(org, "viewer", ["events:read"]),
      await addKey(org, "viewer", ["events:read"]),
    ];
    const signIn = () => server.api.request("POST", "/v1/console-sessions", { token: key });
    const session = (await signIn()).body.token;
    const ask = (key: string) => server.api.request("GET", "/v1/me", undefined, { key });
    // The limit goes by this clock. Held still, the count is exact on a machine of any speed.
    const now = performance.now();
    const held = vi.spyOn(performance, "now").mockReturnValue(now + 1000);
    onTestFinished(() => held.mockRestore());
    for (let at = 0; at < 100; at++) expect((await ask(at % 2 ? key : session)).status).toBe(200);
    for (const answer of [await ask(key), await ask(session), await signIn()])
      expect(answer).toMatchObject(refusal(429, "rate_limited", "100"));
    expect((await ask(other.key)).status).toBe(200);
    held.mockReturnValue(now + 1011);
    expect([(await ask(key)).status, (await ask(key)).status]).toEqual([200, 429]);
  });

  /** Starts a batch, and resolves once the server has its headers. */
  async function startUpload(org: string, headers = {}) {
    const upload = request(`${server.url}/v1/events/batch`, {
      method: "POST",
      agent: false,
      headers: { authorization: `Bearer ${OPERATOR_KEY}`, "inturn-org": org, expect: "100-continue", ...headers },
    }).on("error", () => {});
    onTestFinished(() => void upload.destroy());
    const answer = new Promise<any>((resolve) => upload.once("response", resolve));
    await once(upload, "continue");
    return { upload, answer };
  }

  test("more large bodies than memory should hold get 503 in that org alone, until there is room", async () => {
    const org = await server.newOrg();
    const held = await Promise.all(times(2, () => startUpload(org.uid, { "content-length": 9 * MIB })));
    await (await server.newOrg()).post("/v1/events", ofBytes(MIB - 1000));
    const answer = await org.request("POST", "/v1/events", ofBytes(MIB - 1000));
    expect(answer).toMatchObject(refusal(503, "overloaded"));
    expect(answer.headers.get("retry-after")).toBe("1");
    await org.post("/v1/events", SMALL);
    held[0].upload.destroy();
    await expect.poll(async () => (await org.request("POST", "/v1/events", ofBytes(MIB - 1000))).status).toBe(202);
  });

  test("bodies of unknown length count by what they really hold", async () => {
    const org = await server.newOrg();
    const small = await Promise.all(times(32, () => startUpload(org.uid)));
    for (const { upload } of small) upload.end(batchOf([SMALL]));
    for (const { answer } of small) expect((await answer).statusCode).toBe(202);
    const large = await Promise.all(times(4, () => startUpload(org.uid)));
    for (const { upload } of large) upload.write(Buffer.alloc(13 * MIB, " "));
    expect((await Promise.race(large.map(({ answer }) => answer))).statusCode).toBe(503);
  });
});
