import { Group } from "@mantine/core";
import { Building2, Plus } from "lucide-react";
import { Link } from "react-router";
import type { Org } from "../../src/client/index.js";
import { useAddressState } from "../data/address-state.js";
import { usePages } from "../data/queries.js";
import { useScope } from "../session/scope.js";
import { Empty } from "../ui/empty.js";
import { SearchFilter } from "../ui/filters.js";
import { Opens } from "../ui/opens.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";
import { Rows } from "../ui/rows.js";
import { Ago } from "../ui/time.js";
import { ConsoleLinkDialog, DeleteOrgDialog, EditOrgDialog, OrgDialog } from "./org-dialogs.js";

function OrgActions({ org }: { org: Org }) {
  const button = (label: string) => ({ size: "compact-xs", children: label, "aria-label": `${label}: ${org.name}` });
  return (
    <Group gap={6} justify="flex-end">
      <Opens {...button("Console link")} dialog={(onClose) => <ConsoleLinkDialog org={org} onClose={onClose} />} />
      <Opens {...button("Edit")} dialog={(onClose) => <EditOrgDialog uid={org.uid} onClose={onClose} />} />
      {org.uid !== "default" && (
        <Opens {...button("Delete")} dialog={(onClose) => <DeleteOrgDialog org={org} onClose={onClose} />} />
      )}
    </Group>
  );
}

export default function OrgsPage() {
  const { to } = useScope();
  const [search, setSearch] = useAddressState("search");
  const orgs = usePages(["orgs", search], (api, page) => api.orgs.list({ search, ...page }));
  const name = (org: Org) => (
    <>
      <Link to={to("/", { org: org.uid })}>{org.name}</Link>
      <code className="clip muted">{org.uid}</code>
    </>
  );
  return (
    <Page
      title="Orgs"
      lead="Your customers. Each has its own webhooks, events and keys."
      actions={
        <Opens variant="filled" leftSection={<Plus size={16} />} dialog={(onClose) => <OrgDialog onClose={onClose} />}>
          Add org
        </Opens>
      }
    >
      <Group>
        <SearchFilter label="Name or uid" value={search} onChange={setSearch} />
      </Group>
      <Panel flush>
        <Rows
          label="Orgs"
          list={orgs}
          rowKey={(org) => org.uid}
          columns={[
            { title: "Org", cell: name },
            { title: "Id", width: 5, wideOnly: true, cell: (org) => org.org_id },
            { title: "Created", width: 8, wideOnly: true, cell: (org) => <Ago time={org.created_at} /> },
            { title: "Actions", hideTitle: true, width: 15, narrowWidth: 7.5, cell: (org) => <OrgActions org={org} /> },
          ]}
          empty={
            <Empty icon={Building2} title="No org matches">
              Search by a part of its name or uid.
            </Empty>
          }
        />
      </Panel>
    </Page>
  );
}
