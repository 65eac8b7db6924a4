import { Group } from "@mantine/core";
import { ChartColumn } from "lucide-react";
import { useAddressState } from "../data/address-state.js";
import { SLOW, usePages } from "../data/queries.js";
import { PeriodFilter } from "../events/period-filter.js";
import { useScope } from "../session/scope.js";
import { Empty } from "../ui/empty.js";
import { formatCount } from "../ui/format.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";
import { Rows } from "../ui/rows.js";

export default function UsagePage() {
  const { allOrgs } = useScope();
  const period = { since: useAddressState("since")[0], until: useAddressState("before")[0] };
  const days = usePages(["usage", period], (api, page) => api.usage.list({ ...period, ...page }), { every: SLOW });
  return (
    <Page title="Usage" lead="Events and their deliveries for each day in UTC. Retries and replays do not count.">
      <Group gap="xs">
        <PeriodFilter unset="Last 30 days" />
      </Group>
      <Panel flush>
        <Rows
          label="Usage"
          list={days}
          rowKey={({ day, org_id }) => `${day} ${org_id}`}
          columns={[
            { title: "Day", cell: ({ day }) => day },
            !!allOrgs && { title: "Org", cell: ({ org }) => <span className="clip">{org}</span> },
            { title: "Events", width: 6, alignEnd: true, cell: ({ events }) => formatCount(events) },
            { title: "Deliveries", width: 6, alignEnd: true, cell: ({ deliveries }) => formatCount(deliveries) },
          ]}
          empty={
            <Empty icon={ChartColumn} title="No events in that time">
              Days without any are not listed.
            </Empty>
          }
        />
      </Panel>
    </Page>
  );
}
