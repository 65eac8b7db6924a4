import { createServer } from "node:http";
import { connect } from "node:net";
import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import { eventually, LONG_AGO, range, shareEngine } from "../delivery/engine-support.js";
import { listen } from "../delivery/transport-support.js";
import { STORES, startTestServer } from "../support/test-server.js";
import { startGate } from "./services.js";

export const ALL_TYPES = { destinations: "http,sqs,amqp" };

export interface Message {
  text: string;
  attributes: Record<string, string>;
  [more: string]: unknown;
}

/** A new, empty place that deliveries can go to. */
export interface Inbox {
  servicePort: number;
  /** A webhook's settings, for reaching the service at this port of loopback. */
  settingsAt(port: number): { url: string; [setting: string]: unknown };
  /** Removes what has arrived since the last call, and gives it in order. */
  collect(): Promise<Message[]>;
  /** What must never be read back. */
  secret: string;
}

export async function take(inbox: Inbox, count: number) {
  const messages: Message[] = [];
  await eventually(async () => {
    messages.push(...(await inbox.collect()));
    expect(messages.length).toBeGreaterThanOrEqual(count);
  });
  return messages;
}

export const sequencesOf = (messages: Message[]) => messages.map(({ text }) => JSON.parse(text).sequence);

/** The promises of delivery, which hold for every type of destination. */
export function destinationSuite(type: string, openInbox: () => Promise<Inbox>) {
  describe.each(STORES)(`${type} on %s`, (store) => {
    const engine = shareEngine(store, ALL_TYPES);
    async function subscribe(settings = {}) {
      const inbox = await openInbox();
      const gate = await startGate(inbox.servicePort);
      return { inbox, gate, hook: await engine.createHook({ ...inbox.settingsAt(gate.port), ...settings }) };
    }

    test("events arrive in order, unchanged and signed, and are logged", async () => {
      const { inbox, hook } = await subscribe();
      const data = '{"n":9007199254740993,"text":"ąž 😀 \\u0000"}';
      await hook.api.post("/v1/events", `{"type":"card.paid","data":${data}}`);
      await hook.publish(11);
      const messages = await take(inbox, 12);
      expect(sequencesOf(messages)).toEqual(range(12));
      expect(messages[0]).toMatchObject({ text: expect.stringContaining(data), attributes: { type: "card.paid" } });
      for (const { text, attributes } of messages) {
        const signedAt = new Date(Number(attributes["webhook-timestamp"]) * 1000);
        const signature = new Webhook(hook.secret).sign(attributes["webhook-id"]!, signedAt, text);
        expect(attributes["webhook-signature"]).toBe(signature);
      }
      const logged = { status: "succeeded", attempts: [{ ok: true, error: null }] };
      expect(await hook.attempted(12)).toMatchObject(Array(12).fill(logged));
    });

    test("an outage is a failed attempt that holds up what follows, and loses nothing", async () => {
      const { inbox, gate, hook } = await subscribe();
      await hook.publish(1);
      await hook.attempted(1);
      gate.set("closed");
      await hook.publish(2);
      await hook.failUntil(2);
      const failed = { ok: false, error: expect.stringMatching(/connection/) };
      expect(await hook.log()).toMatchObject([{}, { attempts: [failed, failed] }, { status: "pending" }]);
      gate.set("open");
      engine.clock.advanceTo((await hook.read()).next_attempt_at);
      expect(sequencesOf(await take(inbox, 3))).toEqual([1, 2, 3]);
      await hook.until({ backlog: 0, consecutive_failures: 0 });
    });

    test("each redelivery, replay and test arrives", async () => {
      const { inbox, hook } = await subscribe();
      const [event] = await hook.publish(1);
      const [{ id }] = await hook.attempted(1);
      for (const attempts of [2, 3]) {
        await hook.post(`deliveries/${id}/redeliver`);
        await hook.attempted(attempts);
      }
      await hook.post("replay", { since: LONG_AGO, status: "all" });
      await hook.attempted(4);
      expect(await hook.post("test")).toMatchObject({ ok: true, error: null });
      const messages = await take(inbox, 5);
      expect(sequencesOf(messages)).toEqual([1, 1, 1, 1, 0]);
      expect(messages.slice(0, 4).map(({ attributes }) => attributes["webhook-id"])).toEqual(Array(4).fill(event.id));
    });

    test("its secret is not read back, and what was read can be sent back", async () => {
      const { inbox, hook } = await subscribe();
      const shown = await hook.read();
      const { url, destination, auth, tls } = shown;
      expect(await hook.patch({ url, destination, auth, tls })).toMatchObject({ updated_at: shown.updated_at });
      expect(await hook.post("test")).toMatchObject({ ok: true });
      const everything = JSON.stringify([shown, await engine.select("select * from @webhooks"), engine.server.logs]);
      for (const spelling of [inbox.secret, encodeURIComponent(inbox.secret)])
        expect(everything).not.toContain(spelling);
    });

    test("the guard checks its address at registration, and again when it connects", async () => {
      const { inbox, gate, hook } = await subscribe();
      await engine.server.api.put(`/v1/orgs/${hook.org.uid}`, { allow_private: false });
      const again = await hook.api.request("POST", "/v1/webhooks", { events: ["*"], ...inbox.settingsAt(gate.port) });
      expect(again.body).toMatchObject({ status: 422, code: "address_refused" });
      expect(await hook.post("test")).toMatchObject({ ok: false, error: expect.stringMatching(/The URL uses plain/) });
      expect(gate.sockets).toEqual([]);
    });
  });

  describe(type, () => {
    async function subscribe(options: object) {
      const inbox = await openInbox();
      const gate = await startGate(inbox.servicePort);
      const server = await startTestServer("sqlite", { ...ALL_TYPES, ...options });
      const settings = { events: ["*"], ...inbox.settingsAt(gate.port) };
      const { id } = await server.api.post("/v1/webhooks", settings);
      return { gate, server, settings, sendTest: () => server.api.post(`/v1/webhooks/${id}/test`) };
    }

    test("goes through the proxy", async () => {
      const tunnels: string[] = [];
      const proxy = createServer().on("connect", ({ url }, socket) => {
        tunnels.push(url);
        socket.write("HTTP/1.1 200 OK\r\n\r\n");
        socket.pipe(connect(Number(url.split(":")[1]), "127.0.0.1").on("error", () => {})).pipe(socket);
      });
      const { gate, sendTest } = await subscribe({ proxyUrl: (await listen(proxy)).url });
      expect(await sendTest()).toMatchObject({ ok: true });
      expect(tunnels.filter((authority) => authority === `127.0.0.1:${gate.port}`)).toHaveLength(gate.sockets.length);
    });

    test("times out when it hangs, and leaves no socket", async () => {
      const { gate, sendTest } = await subscribe({ deliveryTimeout: "300ms" });
      gate.set("silent");
      expect(await sendTest()).toMatchObject({ ok: false, error: expect.stringMatching(/Timed out after 0.3 s/) });
      await expect.poll(() => gate.sockets.every((socket) => socket.destroyed)).toBe(true);
    });

    test("is refused, and no longer sent to, once the operator turns it off", async () => {
      const { gate, server, settings, sendTest } = await subscribe({});
      await server.restart({ destinations: type.startsWith("http") ? "sqs" : undefined });
      const refusal = await server.api.request("POST", "/v1/webhooks", settings);
      expect(refusal.body).toMatchObject({ status: 422, detail: expect.stringContaining("INTURN_DESTINATIONS") });
      expect(await sendTest()).toMatchObject({ ok: false, error: expect.stringMatching(/turned off/) });
      expect(gate.sockets).toEqual([]);
    });
  });
}
