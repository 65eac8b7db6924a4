import type { Attempt } from "../../src/client/index.js";
import { forReader } from "../ui/wording.js";

export type ShownResult = Pick<Attempt, "ok" | "status_code" | "error">;

const PHRASES: Record<number, string> = {
  200: "OK",
  201: "Created",
  202: "Accepted",
  204: "No Content",
  301: "Moved Permanently",
  302: "Found",
  400: "Bad Request",
  401: "Unauthorized",
  403: "Forbidden",
  404: "Not Found",
  405: "Method Not Allowed",
  410: "Gone",
  413: "Content Too Large",
  422: "Unprocessable Content",
  429: "Too Many Requests",
  500: "Internal Server Error",
  502: "Bad Gateway",
  503: "Service Unavailable",
  504: "Gateway Timeout",
};

export function isSuccess({ ok }: ShownResult): boolean {
  return ok;
}

export function summarize({ status_code, error }: Omit<ShownResult, "ok">): string {
  if (error) return forReader(error);
  return status_code === null ? "Delivered" : `${status_code} ${PHRASES[status_code] ?? ""}`.trim();
}

/** The likeliest cause of a failed attempt, and what to do about it. */
export function advise({ status_code: status, error }: ShownResult): string {
  if (/OAuth2|`tls|client certificate/.test(error ?? "")) return "Check this webhook's sign-in settings.";
  if (/SQS|broker/.test(error ?? "")) return "Check the queue, and this webhook's credentials for it.";
  if (status === null) return "Check that the receiver is running, and that it can be reached at this URL.";
  if (status < 400) return "Redirects are not followed. Change the URL to the address that it redirects to.";
  if ([400, 401, 403].includes(status)) {
    return "The receiver refused the request. Check that it has this webhook's secret, and verifies the raw body.";
  }
  if ([404, 405].includes(status)) return "Nothing there accepts a POST. Check the path in the URL.";
  if (status === 410)
    return "A 410 means gone for good. If it is not, make the receiver answer otherwise, or change the URL.";
  if (status === 413) return "The body is too large for the receiver. Raise its limit, or choose thin payloads.";
  if (status === 429) return "The receiver asks for fewer requests. A rate limit on this webhook may help.";
  if (status >= 502 && status <= 504) return "The receiver seems down or overloaded. Check that it is running.";
  return "The receiver could not handle the event. Its logs should say why.";
}
