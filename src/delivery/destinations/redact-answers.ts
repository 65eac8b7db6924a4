import { createRedactor, type Redact } from "../../rules/redaction.js";
import { requestHeaders } from "../../rules/webhook-config.js";
import type { OpenDestination } from "./destination.js";

/** Viewers read answers and errors, and errors go into notices, mail and logs. None may learn a webhook's secrets so. */
export function redactingAnswers(open: OpenDestination): OpenDestination {
  return (config) => {
    const destination = open(config);
    let redact: Redact | undefined;
    return {
      async send(attempt) {
        const result = await destination.send(attempt);
        const { responseBody, error } = result;
        if (responseBody === "" && error === null) return result;
        redact ??= createRedactor([config.secrets.target.url], Object.values(requestHeaders(config.secrets)));
        return { ...result, responseBody: redact(responseBody), error: error && redact(error) };
      },
    };
  };
}
