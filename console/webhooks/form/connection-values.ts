import type { Webhook, WebhookPatch } from "../../../src/client/index.js";

type ConnectionSettings = Pick<WebhookPatch, "auth" | "tls" | "destination">;

/** The fields of every type of destination, so that switching between them loses no text. */
export function toConnectionValues({ auth, tls, destination = { type: "http" } }: ConnectionSettings) {
  const sqs = destination.type === "sqs" ? destination : undefined;
  const amqp = destination.type === "amqp" ? destination : undefined;
  return {
    auth: {
      token_url: auth?.token_url ?? "",
      client_id: auth?.client_id ?? "",
      client_secret: auth?.client_secret ?? "",
      scope: auth?.scope ?? "",
      audience: auth?.audience ?? "",
    },
    tls: { cert: tls?.cert ?? "", key: tls?.key ?? "", ca: tls?.ca ?? "" },
    uses_oauth2: Boolean(auth),
    destination: {
      type: destination.type,
      region: sqs?.region ?? "",
      access_key_id: sqs?.access_key_id ?? "",
      secret_access_key: sqs?.secret_access_key ?? "",
      exchange: amqp?.exchange ?? "",
      routing_key: amqp?.routing_key ?? "",
    },
  };
}

type ConnectionValues = ReturnType<typeof toConnectionValues>;

function toDestination(typed: ConnectionValues["destination"]): Webhook["destination"] {
  const { type, region, access_key_id, secret_access_key, exchange, routing_key } = typed;
  if (type === "sqs") return { type, region, access_key_id, secret_access_key };
  return type === "amqp" ? { type, exchange, routing_key: routing_key.trim() || null } : { type };
}

function toTls({ cert, key, ca }: ConnectionValues["tls"]): ConnectionSettings["tls"] {
  // A saved key has no field to clear, so it goes when its certificate does.
  const typed = { cert: cert.trim() || null, key: cert.trim() || key !== "[redacted]" ? key.trim() || null : null };
  return typed.cert || typed.key || ca.trim() ? { ...typed, ca: ca.trim() || null } : null;
}

export function toConnection({ auth, uses_oauth2, tls, destination }: ConnectionValues): ConnectionSettings {
  const { scope, audience } = auth;
  return {
    auth:
      uses_oauth2 && destination.type === "http"
        ? { type: "oauth2", ...auth, scope: scope.trim() || null, audience: audience.trim() || null }
        : null,
    tls: toTls(tls),
    destination: toDestination(destination),
  };
}
