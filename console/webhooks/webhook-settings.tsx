import type { Webhook } from "../../src/client/index.js";
import { headerLayout } from "../../src/protocol/wire-settings.js";
import { Code, Json } from "../ui/code.js";
import { Facts } from "../ui/facts.js";
import { capitalize } from "../ui/format.js";
import { Panel } from "../ui/panel.js";
import { CodeList } from "../ui/tag.js";
import { Moment } from "../ui/time.js";
import { connectionFacts } from "./connection-facts.js";
import { ORDERING_CHOICES } from "./form/choices.js";

export function WebhookSettings({ webhook }: { webhook: Webhook }) {
  const { ordering, batch, filter, headers } = webhook;
  const { legacySignature, names } = headerLayout(webhook);
  const isHttp = webhook.destination.type === "http";
  return (
    <div className="columns">
      <Panel title="Subscription">
        <Facts
          of={{
            URL: webhook.url,
            Id: <code>{webhook.id}</code>,
            Uid: webhook.uid && <code>{webhook.uid}</code>,
            Events: <CodeList items={webhook.events} />,
            Filter: filter ? <Json label="filter" text={JSON.stringify(filter)} /> : "None",
            Created: <Moment time={webhook.created_at} />,
            "Last success": webhook.last_success_at ? <Moment time={webhook.last_success_at} /> : "Never",
          }}
        />
      </Panel>
      <Panel title="Delivery">
        <Facts
          of={{
            ...connectionFacts(webhook),
            Order: ORDERING_CHOICES[ordering].label,
            "In flight": ordering !== "strict" && `Up to ${webhook.max_in_flight}`,
            Batches:
              batch && `Up to ${batch.max_events} events${batch.max_bytes ? ` and ${batch.max_bytes} bytes` : ""}`,
            "Rate limit": webhook.rate_limit ? `${webhook.rate_limit} a second` : "None",
            Retries: webhook.retry_schedule?.join(", ") ?? "The server's schedule",
            Format: `${capitalize(webhook.format)}, ${webhook.payload} payload`,
            Template: webhook.template && <Code label="template" text={webhook.template.body} />,
            "Second signature": isHttp && (legacySignature ? <code>{legacySignature.header}</code> : "None"),
            "Event headers": isHttp && !batch && <CodeList items={Object.values(names)} />,
            "Own headers": headers && Object.keys(headers).length > 0 && <CodeList items={Object.keys(headers)} />,
          }}
        />
      </Panel>
    </div>
  );
}
