import { createRedactor, type Redact } from "../../rules/redaction.js";
import { requestHeaders, type WebhookSecrets } from "../../rules/webhook-config.js";
import { loginOf } from "../network/target-url.js";
import type { OpenDestination } from "./destination.js";

function redactorFor(secrets: WebhookSecrets): Redact {
  const { url, authorization } = secrets.target;
  // A receiver or broker that refuses a login often names it, and no longer in base64.
  const login = Object.values(loginOf(authorization) ?? {});
  return createRedactor([url], [...Object.values(requestHeaders(secrets)), ...login]);
}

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
        redact ??= redactorFor(config.secrets);
        return { ...result, responseBody: redact(responseBody), error: error && redact(error) };
      },
    };
  };
}
