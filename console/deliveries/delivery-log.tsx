import { Group, Stack } from "@mantine/core";
import { Inbox, SearchX } from "lucide-react";
import type { Delivery } from "../../src/client/index.js";
import { useAddressState } from "../data/address-state.js";
import { LIVE, usePages, useRead } from "../data/queries.js";
import { PeriodFilter } from "../events/period-filter.js";
import { TypeFilter, useTypeFilter } from "../events/type-filter.js";
import { useScope } from "../session/scope.js";
import { Empty } from "../ui/empty.js";
import { SearchFilter, StatusFilter } from "../ui/filters.js";
import { withoutScheme } from "../ui/format.js";
import { Opens } from "../ui/opens.js";
import { Panel } from "../ui/panel.js";
import { RowLink } from "../ui/row-link.js";
import { Rows } from "../ui/rows.js";
import { Ago } from "../ui/time.js";
import { BackfillDialog } from "./backfill-dialog.js";
import { DELIVERY_STATUSES, DeliveryTag, deliveryPath, LastAnswer } from "./delivery-parts.js";
import { ReplayDialog } from "./replay-dialog.js";

function Recipient({ delivery: { org, webhook_id } }: { delivery: Delivery }) {
  const { allOrgs } = useScope();
  const { data } = useRead(["recipient", webhook_id], (api) => api.forOrg(org).webhooks.get(webhook_id));
  return (
    <span className="clip muted small">
      {allOrgs && `${org} · `}
      {data ? withoutScheme(data.url) : webhook_id}
    </span>
  );
}

/** Without `webhookId` it lists the deliveries of all webhooks in view. */
export function DeliveryLog({ webhookId }: { webhookId?: string }) {
  const { allOrgs, can, to } = useScope();
  const [status, setStatus] = useAddressState("status", DELIVERY_STATUSES);
  const [eventId, setEventId] = useAddressState("event");
  const shared = {
    status,
    type: useTypeFilter(),
    since: useAddressState("since")[0],
    until: useAddressState("before")[0],
  };
  const filters = { ...shared, event_id: eventId };
  const deliveries = usePages(
    ["deliveries", webhookId, filters],
    (api, page) =>
      webhookId
        ? api.deliveries.list(webhookId, { ...filters, ...page })
        : api.deliveries.search({ ...shared, all_orgs: allOrgs, ...page }),
    { every: LIVE },
  );
  const link = (delivery: Delivery) => (
    <>
      <RowLink to={to(deliveryPath(delivery), { org: delivery.org })}>{delivery.type}</RowLink>
      {!webhookId && <Recipient delivery={delivery} />}
    </>
  );
  const empty = Object.values(filters).some(Boolean) ? (
    <Empty icon={SearchX} title="No delivery matches">
      Try fewer filters. An event's id must be whole and exact.
    </Empty>
  ) : (
    <Empty icon={Inbox} title="No deliveries yet">
      They appear here as soon as an event that a webhook subscribes to is published. Test sends are not listed.
    </Empty>
  );
  return (
    <Stack>
      <Group gap="xs">
        {webhookId && <SearchFilter label="Event id" value={eventId} onChange={setEventId} />}
        <TypeFilter />
        <StatusFilter label="Any status" statuses={DELIVERY_STATUSES} value={status} onChange={setStatus} />
        <PeriodFilter />
        {webhookId && can("manageWebhooks") && (
          <Group gap="xs" ml="auto">
            <Opens dialog={(onClose) => <ReplayDialog webhookId={webhookId} onClose={onClose} />}>Replay…</Opens>
            <Opens dialog={(onClose) => <BackfillDialog webhookId={webhookId} onClose={onClose} />}>Send missed…</Opens>
          </Group>
        )}
      </Group>
      <Panel flush>
        <Rows
          label="Deliveries"
          list={deliveries}
          rowKey={(delivery) => delivery.id}
          columns={[
            { title: "Status", width: 7.25, cell: (delivery) => <DeliveryTag delivery={delivery} /> },
            { title: "Event", cell: link },
            { title: "Sequence", width: 7, wideOnly: true, cell: (delivery) => `#${delivery.sequence}` },
            { title: "Last answer", wideOnly: true, cell: (delivery) => <LastAnswer delivery={delivery} /> },
            { title: "Attempts", width: 5, wideOnly: true, alignEnd: true, cell: ({ attempts }) => attempts.length },
            { title: "Queued", width: 6.25, alignEnd: true, cell: (delivery) => <Ago time={delivery.created_at} /> },
          ]}
          empty={empty}
        />
      </Panel>
    </Stack>
  );
}
