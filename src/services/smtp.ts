import { BlockList, isIP } from "node:net";
import { domainToASCII } from "node:url";
import nodemailer from "nodemailer";
import { endpointOf } from "../delivery/network/target-url.js";

/**
 * A server that is given up on while it takes a mail may still deliver it, and the retry is then a second copy. So
 * its reply is awaited for the ten minutes that RFC 5321 asks for.
 */
const TIMEOUTS = { connectionTimeout: 15_000, greetingTimeout: 30_000, socketTimeout: 600_000 };
/** With any of these in the URL, the operator has said how TLS is to be used. */
const TLS_CHOICES = ["requireTLS", "ignoreTLS", "opportunisticTLS"];

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet("127.0.0.0", 8);
LOOPBACK.addAddress("::1", "ipv6");

export interface Message {
  from: string;
  to: string[];
  subject: string;
  text: string;
  messageId: string;
}

/** A recipient who did not get the mail. */
export interface Undelivered {
  recipient: string;
  reason: string;
  /** The server refused this mail with a 5xx, so it must not be offered again. */
  isPermanent: boolean;
}

interface SmtpError {
  message: string;
  code?: string;
  command?: string;
  responseCode?: number;
  recipient?: string;
  rejectedErrors?: SmtpError[];
}

/** The operator's URL, with patient time-outs, and with STARTTLS required before a password crosses a network. */
export function withSafeDefaults(smtpUrl: string): string {
  const url = new URL(smtpUrl);
  const { searchParams: options } = url;
  for (const [name, ms] of Object.entries(TIMEOUTS)) if (!options.has(name)) options.set(name, String(ms));
  const { host } = endpointOf(url);
  const isLoopback = isIP(host) ? LOOPBACK.check(host, isIP(host) === 6 ? "ipv6" : "ipv4") : /^localhost$/i.test(host);
  const hasPassword = url.username !== "" || url.password !== "";
  if (hasPassword && !isLoopback && !TLS_CHOICES.some((name) => options.has(name))) options.set("requireTLS", "true");
  return url.href;
}

/** nodemailer reports a recipient in the spelling that it sent. */
function normalized(address: string): string {
  return address.toLowerCase().replace(/[^@]*$/, (domain) => domainToASCII(domain));
}

function undelivered(recipient: string, { message, code, command, responseCode = 0 }: SmtpError): Undelivered {
  const remedy =
    command === "STARTTLS"
      ? " The password is sent only over TLS. Use smtps://, or add ?requireTLS=false to INTURN_SMTP_URL to send it in clear."
      : "";
  // A refused greeting, STARTTLS or password is about the settings, and the mail waits until they are mended.
  const isAboutTheMail = code === "EENVELOPE" || code === "EMESSAGE";
  return { recipient, reason: message + remedy, isPermanent: isAboutTheMail && responseCode >= 500 };
}

/** Gives a function that sends one mail, and never rejects. */
export function createSmtpSender(smtpUrl: string): (message: Message, signal: AbortSignal) => Promise<Undelivered[]> {
  const transport = nodemailer.createTransport(withSafeDefaults(smtpUrl));
  return async (message, signal) => {
    let failure: SmtpError | undefined;
    const { rejectedErrors = [] } = await transport
      .sendMail({ ...message, headers: { "Auto-Submitted": "auto-generated" }, signal })
      .catch((error: SmtpError) => {
        failure = error;
        return error;
      });
    return message.to.flatMap((recipient) => {
      const own = rejectedErrors.find((error) => normalized(error.recipient ?? "") === normalized(recipient));
      const error = own ?? failure;
      return error ? undelivered(recipient, error) : [];
    });
  };
}
