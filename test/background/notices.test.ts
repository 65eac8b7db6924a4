import { once } from "node:events";
import { text } from "node:stream/consumers";
import { SMTPServer } from "smtp-server";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { HOUR, MINUTE, shareEngine } from "../delivery/engine-support.js";
import { STORES } from "../support/test-server.js";

const mails: string[] = [];
let isRefusing = false;
const smtp = new SMTPServer({
  authOptional: true,
  disableReverseLookup: true,
  disabledCommands: ["STARTTLS"],
  onConnect: (_, done) => done(isRefusing ? new Error("Not now") : undefined),
  async onData(stream, _, done) {
    mails.push((await text(stream)).replaceAll("=\r\n", ""));
    done();
  },
});
beforeAll(() => once(smtp.listen(0, "127.0.0.1"), "listening"));
afterAll(() => void smtp.close());

const mailsAbout = ({ id }: { id: string }) => mails.filter((mail) => mail.includes(id));
const kindsAbout = (hook: { id: string }) => mailsAbout(hook).map((mail) => /Notice: (\S+)/.exec(mail)?.[1]);

describe.each(STORES)("on %s", (store) => {
  const engine = shareEngine(store, () => ({
    smtpUrl: `smtp://127.0.0.1:${smtp.server.address().port}`,
    mailFrom: "hooks@example.com",
  }));
  const { clock, createHook } = engine;
  const failingHook = async (settings = {}) =>
    createHook(settings, () => 500, await engine.createOrg({ admin_emails: ["admin@example.com"] }));

  test("each kind of notice is an event, a warning and a mail", async () => {
    const hook = await failingHook();
    const watcher = await createHook({ events: ["webhook.*"] }, undefined, hook.org);
    const [event] = await hook.publish(2);
    await hook.failUntil(10);
    const [{ id }] = await hook.log();
    for (const [status, attempts] of [
      [204, 11],
      [410, 12],
    ] as const) {
      hook.sink.answer = () => status;
      await hook.post(`deliveries/${id}/redeliver`);
      await hook.attempted(attempts);
    }

    const kinds = ["failing", "delivery_exhausted", "paused", "recovered", "disabled"].map((kind) => `webhook.${kind}`);
    const sent = await watcher.sink.take(5);
    expect(sent.map(({ body }) => body.type)).toEqual(kinds);
    expect(sent[0]!.body.data).toMatchObject({
      webhook: { id: hook.id, consecutive_failures: 3 },
      delivery: { id, event_id: event.id },
      last_answer: { status_code: 500 },
    });
    expect(await hook.log()).toHaveLength(2);
    const warnings = engine.server.logs.filter((line) => line.level === "warn" && line.webhook_id === hook.id);
    expect(warnings.map((line) => line.notice)).toEqual(kinds);
    await expect.poll(() => kindsAbout(hook).sort()).toEqual(kinds.toSorted());
    const recovered = mailsAbout(hook).find((mail) => mail.includes("webhook.recovered"));
    expect(recovered).toContain("To: admin@example.com");
    expect(recovered).toContain("resume the webhook");
  });

  test("mail outlasts a refusal and a restart, and each kind goes at most once an hour", async () => {
    isRefusing = true;
    const hook = await failingHook({ retry_schedule: "1s" });
    await hook.publish(1);
    await hook.failUntil(2);
    await expect.poll(() => engine.server.logs.some((line) => /could not be sent/.test(line.message))).toBe(true);
    await engine.server.restart();
    isRefusing = false;
    clock.advance(MINUTE);
    const exhaustions = async () => {
      await expect.poll(() => engine.count("@mail where due_at is not null")).toBe(0);
      return kindsAbout(hook).filter((kind) => kind === "webhook.delivery_exhausted").length;
    };
    expect(await exhaustions()).toBe(1);

    for (const [wait, failures, total] of [
      [58 * MINUTE, 4, 1],
      [HOUR, 6, 2],
    ] as const) {
      clock.advance(wait);
      await hook.publish(1);
      await hook.until({ consecutive_failures: failures - 1 });
      await hook.failUntil(failures);
      expect(await exhaustions()).toBe(total);
    }
  });

  test("notices that fail cause no endless chain of notices", async () => {
    const hook = await createHook({ events: ["*", "webhook.*"], retry_schedule: "1s" }, () => 500);
    await hook.publish(1);
    expect(await hook.failUntil(4)).toMatchObject({ backlog: 0 });
    expect((await hook.notices()).map((notice) => notice.data.delivery.type)).toEqual(["tick"]);
  });
});
