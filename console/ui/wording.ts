import { InturnError } from "../../src/client/index.js";
import { forCustomers } from "../../src/protocol/brand.js";

let readerRunsServer = false;

/** A page has one reader at a time, who counts as a customer until a session shows otherwise. */
export function setReader(role: string | undefined): void {
  readerRunsServer = role === "operator";
}

/** Leaves out, for a customer, the sentences about the server's own settings and commands. */
export function forReader(text: string): string {
  return readerRunsServer ? text : forCustomers(text) || "This did not work. Ask for help if it goes on.";
}

/** The API describes a value as a schema does. */
const PLAIN_WORDS: [RegExp, string][] = [
  [/must not have fewer than 1 (characters|items)/, "must not be empty"],
  [/must not have more than/, "may have at most"],
  [/must not have fewer than/, "must have at least"],
  [/must be >=/, "must be at least"],
  [/must be <=/, "must be at most"],
  [/must be of type integer( or null)?/, "must be a whole number"],
  [/must be of type number( or null)?/, "must be a number"],
  [/Check the id, and the org that the call is for\./, "It may have been deleted, or the address may be wrong."],
];

function outage({ code, status, message }: InturnError): string {
  const cause = code === "rate_limited" ? "There were too many requests." : "The service is not answering.";
  return `${cause} Try again in a moment.${readerRunsServer && status ? ` ${message}` : ""}`;
}

/** The field that the server found fault with, if it named one: `headers.X-Team`, or `events[2]`. */
export function faultyField(error: Error | null): string | undefined {
  return error instanceof InturnError ? error.problem?.field : undefined;
}

/** The label of the input that holds a field, or the nearest thing that the field is part of. */
function labelOf(field: string, form: Element): string | undefined {
  const holder = form.querySelector(`[data-path="${CSS.escape(field)}"]`);
  const label = holder?.closest(".mantine-InputWrapper-root")?.querySelector(".mantine-InputWrapper-label");
  const whole = field.replace(/[.[][^.[]*$/, "");
  return label?.firstChild?.textContent ?? (whole === field ? undefined : labelOf(whole, form));
}

/** A failure in words for the person at the screen. Within `form`, fields go by their labels. */
export function explain(error: Error, form?: Element | null): string {
  if (!(error instanceof InturnError)) return error.message;
  if (error.transient || error.code === "unexpected_response") return outage(error);
  if (error.code === "forbidden" && !readerRunsServer) return "Your access does not cover this.";
  let text = PLAIN_WORDS.reduce((message, [terse, plain]) => message.replace(terse, plain), error.message);
  if (form) {
    const field = faultyField(error);
    if (field && text.startsWith(`${field} `)) text = `\`${field}\`${text.slice(field.length)}`;
    text = text.replace(/`([^`]+)`/g, (marked, name: string) => {
      const label = labelOf(name, form);
      return label ? `“${label}”` : marked;
    });
  }
  return forReader(text);
}
