import { Group } from "@mantine/core";
import { SearchX } from "lucide-react";
import type { Webhook } from "../../src/client/index.js";
import { useAddressState } from "../data/address-state.js";
import { LIVE, usePages } from "../data/queries.js";
import { useScope } from "../session/scope.js";
import { Empty } from "../ui/empty.js";
import { SearchFilter, StatusFilter } from "../ui/filters.js";
import { formatCount } from "../ui/format.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";
import { Rows } from "../ui/rows.js";
import { CodeList } from "../ui/tag.js";
import { Ago } from "../ui/time.js";
import { AddWebhook, NoWebhooks } from "./add-webhook.js";
import { WebhookRowLink, WebhookTag } from "./webhook-parts.js";

const STATUSES = ["needs attention", "active", "failing", "paused", "disabled"] as const;

function filterFor(status: (typeof STATUSES)[number] | undefined) {
  if (status === "needs attention") return { attention: true };
  return status === "failing" ? { status: "active" as const, failing: true } : { status };
}

function endpoint(webhook: Webhook) {
  return (
    <>
      <WebhookRowLink webhook={webhook} />
      <span className="clip muted small">{webhook.description}</span>
    </>
  );
}

function lastSuccess({ last_success_at }: Webhook) {
  return last_success_at ? <Ago time={last_success_at} /> : <span className="muted">Never</span>;
}

export default function WebhooksPage() {
  const { allOrgs } = useScope();
  const [status, setStatus] = useAddressState("status", STATUSES);
  const [search, setSearch] = useAddressState("search");
  const filters = { search, ...filterFor(status) };
  const webhooks = usePages(
    ["webhooks", filters],
    (api, page) => api.webhooks.list({ ...filters, all_orgs: allOrgs, ...page }),
    { every: 2 * LIVE },
  );
  const filtered = Boolean(status || search);
  const noMatch = (
    <Empty icon={SearchX} title="No webhook matches">
      Try another status. A search looks at the host, the description and the uid, and not at a URL's path.
    </Empty>
  );
  return (
    <Page title="Webhooks" lead="The URLs that events are sent to." actions={<AddWebhook>Add webhook</AddWebhook>}>
      {(filtered || webhooks.data?.length !== 0) && (
        <Group gap="xs">
          <SearchFilter label="Host, description or uid" value={search} onChange={setSearch} />
          <StatusFilter label="Any status" statuses={STATUSES} value={status} onChange={setStatus} />
        </Group>
      )}
      <Panel flush>
        <Rows
          label="Webhooks"
          list={webhooks}
          rowKey={(webhook) => webhook.id}
          columns={[
            { title: "URL", cell: endpoint },
            !!allOrgs && {
              title: "Org",
              width: 7,
              wideOnly: true,
              cell: ({ org }) => <span className="clip">{org}</span>,
            },
            { title: "Events", width: 12, wideOnly: true, cell: ({ events }) => <CodeList items={events} limit={2} /> },
            { title: "Status", width: 6.5, cell: (webhook) => <WebhookTag webhook={webhook} /> },
            { title: "Waiting", width: 5, wideOnly: true, alignEnd: true, cell: ({ backlog }) => formatCount(backlog) },
            { title: "Last success", width: 7, wideOnly: true, alignEnd: true, cell: lastSuccess },
          ]}
          empty={filtered ? noMatch : <NoWebhooks />}
        />
      </Panel>
    </Page>
  );
}
