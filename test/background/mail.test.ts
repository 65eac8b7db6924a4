import { once } from "node:events";
import { text } from "node:stream/consumers";
import { SMTPServer } from "smtp-server";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createSmtpSender, withSafeDefaults } from "#dist/services/smtp";
import { MINUTE } from "../delivery/engine-support.js";
import { createAuthority } from "../support/certificates.js";
import { FakeClock } from "../support/fake-clock.js";
import { programs } from "../support/programs.js";
import { startServerProcess } from "../support/server-process.js";
import { startSink } from "../support/sink.js";
import { STORES, startTestServer } from "../support/test-server.js";

const MESSAGE = { from: "hooks@example.com", to: ["a@example.com"], subject: "Hi", text: "Hi", messageId: "<1@x>" };
const refusal = (responseCode: number) => Object.assign(new Error("Not this one"), { responseCode });

async function startSmtp({ accept = async (): Promise<Error | undefined> => undefined, ...options } = {}) {
  const mails: { to: string[]; text: string }[] = [];
  const logins: object[] = [];
  const server = new SMTPServer({
    authOptional: true,
    allowInsecureAuth: true,
    disableReverseLookup: true,
    disabledCommands: ["STARTTLS"],
    closeTimeout: 1,
    onAuth({ username, password }, { secure }, done) {
      logins.push({ username, password, secure });
      done(password === "p@ss" ? null : new Error("Wrong password"), { user: username });
    },
    async onData(stream, { envelope }, done) {
      mails.push({ to: envelope.rcptTo.map(({ address }) => address), text: await text(stream) });
      done(await accept());
    },
    ...options,
  }).on("error", () => {});
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { mails, logins, port: server.server.address().port };
}

/** A receiver's 410 causes one notice, and so one mail. */
async function causeMail(api, admin_emails: string[]) {
  await api.put("/v1/orgs/default", { name: "Acme", allow_private: true, admin_emails });
  await api.post("/v1/webhooks", { url: (await startSink(() => 410)).url, events: ["*"] });
  await api.post("/v1/events", { type: "tick", data: {} });
}

const sendTo = (url: string) => createSmtpSender(url)(MESSAGE, new AbortController().signal);

test.each([
  ["smtp://user:secret@mail.example.com", "true"],
  ["smtp://user:secret@127.0.0.1.example.com", "true"],
  ["smtp://user:secret@[2001:db8::1]:587", "true"],
  ["smtp://user:secret@mail.example.com?requireTLS=false", "false"],
  ["smtp://user:secret@localhost", null],
  ["smtp://user:secret@127.0.0.1:25", null],
  ["smtp://user:secret@[::1]", null],
  ["smtp://mail.example.com", null],
])("%s requires STARTTLS: %s", (url, required) => {
  expect(new URL(withSafeDefaults(url)).searchParams.get("requireTLS")).toBe(required);
});

test("where STARTTLS is required and not offered, the password is not sent, and the mail waits", async () => {
  const { port, logins, mails } = await startSmtp();
  const url = new URL(withSafeDefaults(`smtp://user:p%40ss@mail.example.com:${port}`));
  url.hostname = "127.0.0.1";
  expect(await sendTo(url.href)).toMatchObject([
    { isPermanent: false, reason: expect.stringMatching(/only over TLS/) },
  ]);
  expect([logins, mails]).toEqual([[], []]);
});

test.skipIf(!programs.OpenSSL)("the server signs in after STARTTLS, and only to a trusted certificate", async () => {
  const authority = createAuthority();
  onTestFinished(authority.remove);
  const { port, logins, mails } = await startSmtp({ ...authority.host, disabledCommands: [], authOptional: false });
  const url = `smtp://user:p%40ss@127.0.0.1:${port}?tls.servername=localhost`;
  expect(await sendTo(url)).toMatchObject([{ isPermanent: false, reason: expect.stringMatching(/certificate/) }]);
  expect(logins).toEqual([]);

  const env = { INTURN_SMTP_URL: url, INTURN_MAIL_FROM: MESSAGE.from, NODE_EXTRA_CA_CERTS: authority.path("ca.pem") };
  const server = await startServerProcess(env);
  onTestFinished(async () => void (await server.stop()));
  await causeMail(server.api, ["admin@example.com"]);
  await expect.poll(() => mails).toMatchObject([{ text: expect.stringContaining("webhook.disabled") }]);
  expect(logins).toEqual([{ username: "user", password: "p@ss", secure: true }]);
  expect(server.output()).not.toMatch(/p(@|%40)ss/);
});

test.each([
  ["a 554 to the mail", true, { accept: async () => refusal(554) }],
  ["a 451 to the mail", false, { accept: async () => refusal(451) }],
  ["a 550 to the sender", true, { onMailFrom: (_address, _session, done) => done(refusal(550)) }],
  ["a 550 to the only recipient", true, { onRcptTo: (_address, _session, done) => done(refusal(550)) }],
  ["a refused password", false, { onAuth: (_auth, _session, done) => done(refusal(535)) }],
])("%s ends the tries: %s", async (_name, isPermanent, options) => {
  const { port } = await startSmtp(options);
  expect(await sendTo(`smtp://user:p%40ss@127.0.0.1:${port}`)).toMatchObject([{ isPermanent }]);
});

test("a slow mail server is waited for, and no other server takes the mail meanwhile", async () => {
  expect(withSafeDefaults("smtp://localhost")).toContain("socketTimeout=600000");
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const { startMailer } = await import("#dist/services/mailer");
  let accept!: (error?: Error) => void;
  const { port, mails } = await startSmtp({ accept: () => new Promise((resolve) => (accept = resolve)) });
  const clock = new FakeClock();
  const data = { webhook: { id: "wh_1", url: "https://example.com" } };
  const due = [{ type: "webhook.paused", data, org: { name: "Acme" }, to: MESSAGE.to, settled: [], queuedAt: 0 }];
  const settled: { retryAt?: number }[] = [];
  const store = { run: async (name, input) => (name === "claimMail" ? due.pop() : settled.push(input)) };
  const mailer = startMailer({
    store,
    clock,
    brand: { name: "Acme" },
    from: MESSAGE.from,
    smtpUrl: `smtp://127.0.0.1:${port}`,
  });
  mailer.runSoon();
  while (mails.length === 0) await new Promise((resolve) => setTimeout(resolve, 5));
  clock.advance(MINUTE / 2);
  vi.advanceTimersByTime(MINUTE / 2);
  accept();
  await mailer.stop();
  expect(settled.map(({ retryAt }) => retryAt && retryAt > clock.now() + MINUTE / 2)).toEqual([true, undefined]);
  expect(mails).toHaveLength(1);
});

describe.each(STORES)("on %s", (store) => {
  test("a recipient who gets 451 is tried again alone, and one who gets 550 is logged", async () => {
    const asked: string[] = [];
    const { port, mails } = await startSmtp({
      onRcptTo({ address }, _session, done) {
        const isFirst = !asked.includes(address);
        asked.push(address);
        done(address.startsWith("gone") ? refusal(550) : address.startsWith("Busy") && isFirst ? refusal(451) : null);
      },
    });
    const clock = new FakeClock();
    const server = await startTestServer(store, { clock, smtpUrl: `smtp://127.0.0.1:${port}`, mailFrom: MESSAGE.from });
    await causeMail(server.api, ["Busy@Example.com", "gone@example.com", "here@example.com"]);
    const warnings = () => server.logs.filter(({ message }) => /could not be sent/.test(message));
    await expect.poll(warnings).toMatchObject([
      { recipient: "Busy@Example.com", message: expect.stringMatching(/tried again/) },
      {
        recipient: "gone@example.com",
        reason: expect.stringMatching(/550/),
        message: expect.stringMatching(/Giving up/),
      },
    ]);
    await server.restart();
    clock.advance(MINUTE);
    await expect
      .poll(() => mails.map(({ to }) => to.join().toLowerCase()))
      .toEqual(["here@example.com", "busy@example.com"]);
    expect(asked).toHaveLength(4);
  });
});
