import { InvalidArgumentError, Option } from "commander";
import { LIMITS } from "../../protocol/limits.js";
import { commaList, httpUrl, wholeNumber } from "../arguments.js";
import { print } from "../terminal.js";

/** How `dev` and `listen` both treat the developer's app. */
export const RETRY_PAUSE_MS = 2000;
export const RETRIES = 50;

export interface ForwardOptions {
  forwardTo: string;
  events: string[];
  batch?: number;
}

export const forwardToOption = () =>
  new Option("--forward-to <url>", "your app, such as http://localhost:3000/hooks")
    .argParser(httpUrl)
    .makeOptionMandatory();

const EVERY_TYPE = ["*"];

export const eventsOption = () =>
  new Option("--events <patterns>", "the types to forward, such as 'card.*,invoice.paid'")
    .argParser((text, earlier: string[]) => commaList(text, earlier === EVERY_TYPE ? [] : earlier))
    .default(EVERY_TYPE, "*");

export const batchOption = () =>
  new Option("--batch <size>", "send what is waiting in batches of up to this many events").argParser((text) => {
    const size = wholeNumber(text);
    if (size >= 1 && size <= LIMITS.deliveryBatchEvents) return size;
    throw new InvalidArgumentError(`It must be from 1 to ${LIMITS.deliveryBatchEvents}.`);
  });

export interface Forwarded {
  event_id: string;
  type: string;
  status: "succeeded" | "retrying" | "exhausted";
  /** The status code, or why there was none. */
  answer: string;
}

const REMARKS = { succeeded: "", retrying: " (trying again every 2 s)", exhausted: " (gave up)" };

export function printForwarded({ event_id, type, status, answer }: Forwarded): void {
  print(`${new Date().toTimeString().slice(0, 8)}  ${event_id}  ${type}  ${answer}${REMARKS[status]}`);
}
