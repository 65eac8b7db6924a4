import type { Webhook } from "../../src/client/index.js";
import { Tag } from "../ui/tag.js";
import { Moment } from "../ui/time.js";
import { DESTINATION_CHOICES } from "./form/choices.js";

const EXPIRES_SOON_MS = 30 * 86_400_000;

function Expiry({ time }: { time: string }) {
  const leftMs = Date.parse(time) - Date.now();
  return (
    <>
      <Moment time={time} />{" "}
      {leftMs < EXPIRES_SOON_MS && (leftMs < 0 ? <Tag tone="bad">Expired</Tag> : <Tag tone="warn">Renew it soon</Tag>)}
    </>
  );
}

/** Rows about a webhook's queue and sign-in. Those that are not set, or that this reader may not see, are empty. */
export function connectionFacts({ destination, auth, tls }: Webhook) {
  return {
    "Delivers to": destination.type !== "http" && DESTINATION_CHOICES[destination.type].label,
    ...(destination.type === "sqs" && { Region: destination.region, "Access key id": destination.access_key_id }),
    ...(destination.type === "amqp" &&
      destination.exchange !== undefined && {
        Exchange: destination.exchange || "The default exchange",
        "Routing key": destination.routing_key ?? "The event's type",
      }),
    OAuth2: auth && `${auth.client_id} at ${auth.token_url}`,
    "Certificate expires": tls?.expires_at && <Expiry time={tls.expires_at} />,
    Trusts: tls?.ca && "A private authority",
  };
}
