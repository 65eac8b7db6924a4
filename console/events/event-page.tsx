import { Text } from "@mantine/core";
import { Unplug } from "lucide-react";
import { Link } from "react-router";
import type { Delivery, EventOf } from "../../src/client/index.js";
import { usePathPart } from "../data/address-state.js";
import { LIVE, usePages, useRead } from "../data/queries.js";
import { useEvent, useWebhook } from "../data/reads.js";
import { DeliveryTag, deliveryPath, LastAnswer } from "../deliveries/delivery-parts.js";
import { useScope } from "../session/scope.js";
import { Json } from "../ui/code.js";
import { Empty } from "../ui/empty.js";
import { Facts } from "../ui/facts.js";
import { withoutScheme } from "../ui/format.js";
import { Loaded } from "../ui/loaded.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";
import { RowLink } from "../ui/row-link.js";
import { Rows } from "../ui/rows.js";
import { Moment } from "../ui/time.js";

function Destination({ delivery }: { delivery: Delivery }) {
  const { to } = useScope();
  const webhook = useWebhook(delivery.webhook_id, false).data;
  return (
    <RowLink to={to(deliveryPath(delivery))}>{webhook ? withoutScheme(webhook.url) : delivery.webhook_id}</RowLink>
  );
}

function Destinations({ id }: { id: string }) {
  const deliveries = usePages(["event-deliveries", id], (api, page) => api.events.deliveries(id, page), {
    every: LIVE,
  });
  const first = useRead(["event-destinations", id], (api) => api.events.deliveries(id, { limit: 1 }), { every: LIVE });
  const deleted = first.data?.deleted_webhooks ?? 0;
  const sinceDeleted = `${deleted === 1 ? "a webhook" : `${deleted} webhooks`} since deleted`;
  return (
    <Panel title="Where it went" flush>
      <Rows
        label="Deliveries of this event"
        list={deliveries}
        rowKey={(delivery) => delivery.id}
        columns={[
          { title: "Status", width: 7.5, cell: (delivery) => <DeliveryTag delivery={delivery} /> },
          { title: "Webhook", cell: (delivery) => <Destination delivery={delivery} /> },
          { title: "Last answer", wideOnly: true, cell: (delivery) => <LastAnswer delivery={delivery} /> },
          { title: "Attempts", width: 6, wideOnly: true, alignEnd: true, cell: (delivery) => delivery.attempts.length },
        ]}
        empty={
          deleted > 0 ? (
            <Empty icon={Unplug} title={`It went to ${sinceDeleted}`}>
              A webhook's deliveries are deleted with it.
            </Empty>
          ) : (
            first.data && (
              <Empty icon={Unplug} title="It went to no webhook">
                When it was published, no enabled webhook subscribed to its type, or their filters left it out.
              </Empty>
            )
          )
        }
      />
      {deleted > 0 && first.data?.data.length !== 0 && (
        <Text className="muted" p="md">
          It also went to {sinceDeleted}.
        </Text>
      )}
    </Panel>
  );
}

function EventDetails({ event }: { event: EventOf }) {
  const { to } = useScope();
  const { object } = event;
  return (
    <>
      <Facts
        of={{
          "Event id": <code>{event.id}</code>,
          Published: <Moment time={event.created_at} />,
          Object: object && (
            <Link to={to("/events", { search: object.id })}>
              {object.type} <code>{object.id}</code>
            </Link>
          ),
          "API version": event.api_version,
        }}
      />
      <Destinations id={event.id} />
      <Panel title="Data, as published">
        <Json label="data" text={event.data_text} />
      </Panel>
    </>
  );
}

export default function EventPage() {
  const { to } = useScope();
  const event = useEvent(usePathPart("id"));
  return (
    <Page title={event.data?.type ?? "Event"} back={{ to: to("/events"), label: "Events" }}>
      <Loaded query={event}>{(data) => <EventDetails event={data} />}</Loaded>
    </Page>
  );
}
