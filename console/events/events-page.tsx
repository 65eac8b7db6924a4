import { Group } from "@mantine/core";
import { Activity, SearchX } from "lucide-react";
import { type Client, type EventOf, type FeedQuery, InturnError } from "../../src/client/index.js";
import { useAddressState } from "../data/address-state.js";
import { LIVE, usePages } from "../data/queries.js";
import { useScope } from "../session/scope.js";
import { Empty } from "../ui/empty.js";
import { SearchFilter } from "../ui/filters.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";
import { RowLink } from "../ui/row-link.js";
import { Rows } from "../ui/rows.js";
import { Ago } from "../ui/time.js";
import { PeriodFilter } from "./period-filter.js";
import { PublishHint } from "./publish-hint.js";
import { TypeFilter, useTypeFilter } from "./type-filter.js";

/** Publishers may choose event ids, so a search cannot tell one from an object's id by its look, and tries both. */
async function searchFeed(api: Client, query: FeedQuery) {
  const page = await api.events.list(query);
  if (!query.object_id || query.cursor || query.all_orgs || page.data.length > 0) return page;
  const event = await api.events.get(query.object_id).catch((error) => {
    if (!(error instanceof InturnError && error.status === 404)) throw error;
  });
  return event ? { data: [event], has_more: false, next_cursor: null } : page;
}

export default function EventsPage() {
  const { allOrgs, can, to } = useScope();
  const [search, setSearch] = useAddressState("search");
  const type = useTypeFilter();
  const filters = {
    object_id: search,
    type: type ? [type] : undefined,
    created_since: useAddressState("since")[0],
    created_before: useAddressState("before")[0],
  };
  const events = usePages(
    ["events", filters],
    (api, page) => searchFeed(api, { ...filters, order: "desc", all_orgs: allOrgs, ...page }),
    { every: search ? 2 * LIVE : LIVE },
  );
  const link = (event: EventOf) => (
    <>
      <RowLink to={to(`/events/${event.id}`, { org: event.org })}>{event.type}</RowLink>
      <code className="clip muted narrow-only">{[event.org, event.object?.id].filter(Boolean).join(" · ")}</code>
    </>
  );
  const object = ({ object }: EventOf) => (
    <span className="clip">
      <span className="muted">{object?.type ?? "–"}</span> <code>{object?.id}</code>
    </span>
  );
  const empty = Object.values(filters).some(Boolean) ? (
    <Empty icon={SearchX} title="No event matches">
      Ids must be whole and exact. {allOrgs && "To find an event by its own id, switch to its org first."}
    </Empty>
  ) : (
    <Empty icon={Activity} title="No events yet" next={can("publish") && <PublishHint />}>
      Every event appears here as it is published, whether or not a webhook subscribes to it.
    </Empty>
  );
  return (
    <Page title="Events" lead="Everything that was published, newest first.">
      <Group gap="xs">
        <SearchFilter label={allOrgs ? "Object id" : "Event or object id"} value={search} onChange={setSearch} />
        <TypeFilter />
        <PeriodFilter />
      </Group>
      <Panel flush>
        <Rows
          label="Events"
          list={events}
          rowKey={(event) => `${event.org_id} ${event.id}`}
          columns={[
            { title: "Type", cell: link },
            { title: "Object", wideOnly: true, cell: object },
            !!allOrgs && {
              title: "Org",
              width: 7,
              wideOnly: true,
              cell: (event) => <span className="clip">{event.org}</span>,
            },
            {
              title: "Event id",
              width: 10,
              wideOnly: true,
              cell: (event) => <code className="clip muted">{event.id}</code>,
            },
            { title: "Published", width: 6.5, alignEnd: true, cell: (event) => <Ago time={event.created_at} /> },
          ]}
          empty={empty}
        />
      </Panel>
    </Page>
  );
}
