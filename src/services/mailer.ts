import nodemailer from "nodemailer";
import type { Clock } from "../delivery/clock.js";
import type { Brand } from "../protocol/brand.js";
import { Repeater } from "../store/core/repeater.js";
import type { Mail } from "../store/events/mail.js";
import type { Store } from "../store/store.js";
import type { Log } from "./log.js";
import { composeMail } from "./notice-mail.js";

const SMTP_TIMEOUT_MS = 8000;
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
export function startMailer({ store, clock, log, onError, smtpUrl, from, publicUrl, brand }: MailerOptions): Repeater {
  const timeouts = {
    connectionTimeout: SMTP_TIMEOUT_MS,
    greetingTimeout: SMTP_TIMEOUT_MS,
    socketTimeout: SMTP_TIMEOUT_MS,
  };
  const url = new URL(smtpUrl);
  for (const [name, ms] of Object.entries(timeouts))
    if (!url.searchParams.has(name)) url.searchParams.set(name, String(ms));
  const transport = nodemailer.createTransport(url.href);

  /** Gives the time of the next try, if there is to be one. */
  async function send(mail: Mail): Promise<number | undefined> {
    if (mail.to.length === 0) return undefined;
    try {
      await transport.sendMail({
        from,
        to: mail.to,
        ...composeMail(mail, publicUrl, brand),
        headers: { "Auto-Submitted": "auto-generated" },
      });
      return undefined;
    } catch (error) {
      const age = clock.now() - mail.queuedAt;
      const givesUp = age > GIVE_UP_AFTER_MS;
      log.warn(
        { webhook_id: mail.data.webhook.id, reason: (error as Error).message },
        `A mail could not be sent. ${givesUp ? "Giving up." : "It will be tried again."}`,
      );
      return givesUp ? undefined : clock.now() + Math.min(Math.max(age / 2, SHORTEST_RETRY_MS), LONGEST_RETRY_MS);
    }
  }

  const mailer = new Repeater(
    LOOK_EVERY_MS,
    async () => {
      const mail = await store.run("claimMail");
      if (!mail) return;
      const retryAt = await send(mail);
      await store.run("settleMail", {
        webhookId: mail.webhookId,
        type: mail.type,
        retryAt: retryAt && Math.round(retryAt),
      });
      mailer.runSoon();
    },
    onError,
  );
  return mailer;
}
