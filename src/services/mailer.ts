import type { Clock } from "../delivery/clock.js";
import type { Brand } from "../protocol/brand.js";
import { Repeater } from "../store/core/repeater.js";
import { CLAIM_MS, type Mail } from "../store/events/mail.js";
import type { Store } from "../store/store.js";
import type { Log } from "./log.js";
import { composeMail } from "./notice-mail.js";
import { createSmtpSender } from "./smtp.js";

/** How long a stop waits for a mail that is being sent. One that is cut off may arrive twice. */
const STOP_PATIENCE_MS = 15_000;
const SHORTEST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 15 * 60_000;
const GIVE_UP_AFTER_MS = 3 * 86_400_000;
const LOOK_EVERY_MS = 3_600_000;

export interface MailerOptions {
  store: Store;
  clock: Clock;
  log: Log;
  onError(error: unknown): void;
  smtpUrl: string;
  from: string;
  publicUrl: string | undefined;
  brand: Brand;
}

/** Sends the mail that is due, apart from other work, so that a slow mail server holds up nothing else. */
export function startMailer(options: MailerOptions): Pick<Repeater, "runSoon" | "stop"> {
  const { store, clock, log, onError, smtpUrl, from, publicUrl, brand } = options;
  const sendBySmtp = createSmtpSender(smtpUrl);
  const stopping = new AbortController();
  const domain = /@([\w.-]+)/.exec(from)?.[1] ?? "localhost";

  /** Gives the recipients who are to be tried again. */
  async function send(mail: Mail): Promise<string[]> {
    if (mail.to.length === 0) return [];
    const webhookId = mail.data.webhook.id;
    // The same on every try, so that mailboxes drop a second copy.
    const messageId = `<${webhookId}.${mail.type}.${mail.queuedAt}@${domain}>`;
    const message = { from, to: mail.to, messageId, ...composeMail(mail, publicUrl, brand) };
    const undelivered = await sendBySmtp(message, stopping.signal);
    const isTooOld = clock.now() - mail.queuedAt > GIVE_UP_AFTER_MS;
    return undelivered.flatMap(({ recipient, reason, isPermanent }) => {
      const givesUp = isPermanent || isTooOld;
      log.warn(
        { webhook_id: webhookId, recipient, reason },
        `A mail could not be sent. ${givesUp ? "Giving up." : "It will be tried again."}`,
      );
      return givesUp ? [] : recipient;
    });
  }

  async function sendNext(): Promise<void> {
    const mail = await store.run("claimMail");
    if (!mail) return;
    const settle = (retryInMs: number | undefined, settled: string[]) => {
      const retryAt = retryInMs && Math.round(clock.now() + retryInMs);
      return store.run("settleMail", { webhookId: mail.webhookId, type: mail.type, retryAt, settled });
    };
    let renewal: Promise<void> | undefined;
    const renewing = setInterval(() => {
      renewal = settle(CLAIM_MS, mail.settled).catch(onError);
    }, CLAIM_MS / 3);
    const again = await send(mail).finally(() => clearInterval(renewing));
    await renewal;
    const pauseMs = Math.min(Math.max((clock.now() - mail.queuedAt) / 2, SHORTEST_RETRY_MS), LONGEST_RETRY_MS);
    const settled = [...mail.settled, ...mail.to.filter((recipient) => !again.includes(recipient))];
    await (again.length > 0 ? settle(pauseMs, settled) : settle(undefined, []));
    repeater.runSoon();
  }

  const repeater = new Repeater(LOOK_EVERY_MS, sendNext, onError);
  return {
    runSoon: () => repeater.runSoon(),
    async stop() {
      const timer = setTimeout(() => stopping.abort(), STOP_PATIENCE_MS);
      await repeater.stop();
      clearTimeout(timer);
    },
  };
}
