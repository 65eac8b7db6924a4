import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { startSink } from "../support/sink.js";
import { STORES, startTestServer } from "../support/test-server.js";

describe.each(STORES)("on %s", (store) => {
  test("a published event arrives signed, and shows in the feed and the log", async () => {
    const { api, logs } = await startTestServer(store);
    const sink = await startSink();
    const webhook = await api.post("/v1/webhooks", { url: sink.url, events: ["card.*"] });
    const data = '{"z":9007199254740993,"b":1.10,"c":1e400,"2":0}';
    const event = await api.post("/v1/events", `{"data":${data},"type":"card.verified"}`);

    const { text, headers } = await sink.next();
    expect(new Webhook(webhook.secret).verify(text, headers)).toMatchObject({ id: event.id, sequence: 1 });
    expect(text).toContain(`"data":${data},`);
    expect((await api.request("GET", "/v1/webhook-events?type=card.*")).text).toContain(`"data":${data}}`);
    await expect
      .poll(async () => (await api.get(`/v1/webhooks/${webhook.id}/deliveries`)).data)
      .toMatchObject([{ event_id: event.id, status: "succeeded", attempts: [{ number: 1, status_code: 204 }] }]);
    expect(logs.filter((line) => line.level === "error")).toEqual([]);
  });

  test.each(["strict", "per_object", "none"])("with ordering %s, a backlog gets through failures", async (ordering) => {
    const { api, logs } = await startTestServer(store, { retrySchedule: "5ms,5ms,5ms" });
    const sink = await startSink(({ body, headers }) =>
      body.data % 7 === 0 && headers["x-kb-attempt"] === "1" ? 500 : 204,
    );
    const { id } = await api.post("/v1/webhooks", { url: sink.url, events: ["*"], ordering });
    const events = Array.from({ length: 350 }, (_, n) => ({ type: "tick", data: n, object: { type: "o", id: n % 5 } }));
    await api.post("/v1/events/batch", { events });

    const arrived = (await sink.take(400)).map(({ body }) => body.data);
    await expect.poll(async () => (await api.get(`/v1/webhooks/${id}`)).backlog).toBe(0);
    expect(new Set(arrived).size).toBe(350);
    expect(sink.received).toHaveLength(400);
    const queues = { strict: 1, per_object: 5, none: 350 }[ordering]!;
    for (let queue = 0; queue < queues; queue++) {
      const own = arrived.filter((n) => n % queues === queue);
      expect(own).toEqual(own.toSorted((a, b) => a - b));
    }
    expect(logs.filter((line) => line.level === "error")).toEqual([]);
  });
});
