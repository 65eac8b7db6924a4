import { Group } from "@mantine/core";
import { BookOpen, Plus } from "lucide-react";
import { useState } from "react";
import type { CatalogEntry } from "../../src/client/index.js";
import { useAddressState } from "../data/address-state.js";
import { useCatalog } from "../data/reads.js";
import { useScope } from "../session/scope.js";
import { Empty } from "../ui/empty.js";
import { SearchFilter } from "../ui/filters.js";
import { Opens } from "../ui/opens.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";
import { RowLink } from "../ui/row-link.js";
import { Rows } from "../ui/rows.js";
import { Tag } from "../ui/tag.js";
import { DeclareTypeDialog } from "./declare-type-dialog.js";
import { MarkdownSummary } from "./markdown.js";

const ROWS_AT_A_TIME = 100;

export default function CatalogPage() {
  const { can, to } = useScope();
  const [search, setSearch] = useAddressState("search");
  const [shown, setShown] = useState(ROWS_AT_A_TIME);
  const { data, error } = useCatalog();
  const matches = data?.filter((entry) =>
    `${entry.name} ${entry.description ?? ""}`.toLowerCase().includes(search?.toLowerCase() ?? ""),
  );
  const list = {
    data: matches?.slice(0, shown),
    error,
    hasNextPage: (matches?.length ?? 0) > shown,
    fetchNextPage: () => setShown(shown + ROWS_AT_A_TIME),
  };
  const name = (entry: CatalogEntry) => (
    <>
      <RowLink to={to(`/catalog/${encodeURIComponent(entry.name)}`)}>{entry.name}</RowLink>{" "}
      {entry.deprecated && <Tag tone="warn">Deprecated</Tag>}
    </>
  );
  const summary = ({ description }: CatalogEntry) => (
    <span className="muted">{description ? <MarkdownSummary>{description}</MarkdownSummary> : "–"}</span>
  );
  const declare = (
    <Opens variant="filled" leftSection={<Plus size={16} />} dialog={(close) => <DeclareTypeDialog onClose={close} />}>
      Declare a type
    </Opens>
  );
  return (
    <Page
      title="Catalog"
      lead="The types of event that a webhook can subscribe to."
      actions={can("declareTypes") && declare}
    >
      <Group>
        <SearchFilter label="Search the catalog" value={search} onChange={setSearch} />
      </Group>
      <Panel flush>
        <Rows
          label="Event types"
          list={list}
          rowKey={(entry) => entry.name}
          columns={[
            { title: "Type", width: 17, narrowWidth: 10, cell: name },
            { title: "Description", cell: summary },
            {
              title: "Schema",
              width: 7,
              wideOnly: true,
              alignEnd: true,
              cell: (entry) => entry.schema !== null && <Tag tone="info">Enforced</Tag>,
            },
          ]}
          empty={
            <Empty icon={BookOpen} title={search ? "No type matches" : "No event types yet"}>
              A type appears here once it is declared, or when the first event of that type is published.
            </Empty>
          }
        />
      </Panel>
    </Page>
  );
}
