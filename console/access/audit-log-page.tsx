import { Group } from "@mantine/core";
import { History } from "lucide-react";
import { Link } from "react-router";
import type { AuditEntry } from "../../src/client/index.js";
import { useAddressState } from "../data/address-state.js";
import { SLOW, usePages } from "../data/queries.js";
import { useScope } from "../session/scope.js";
import { Empty } from "../ui/empty.js";
import { SearchFilter } from "../ui/filters.js";
import { capitalize } from "../ui/format.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";
import { Rows } from "../ui/rows.js";
import { Ago } from "../ui/time.js";
import { ActorName } from "./actor-name.js";

function describeChange({ action, fields }: AuditEntry) {
  return (
    <>
      {capitalize(action.replace(/[._]/g, " "))}
      <span className="clip muted small" title={fields.join(", ")}>
        {fields.join(", ")}
      </span>
    </>
  );
}

export function AuditLog({ target, showsTarget }: { target: string | undefined; showsTarget?: boolean }) {
  const { allOrgs, to } = useScope();
  const log = usePages(["audit-log", target], (api, page) => api.auditLog.list({ target, ...page }), { every: SLOW });
  const targetCell = ({ target, target_name, org }: AuditEntry) =>
    target_name ? (
      <span className="clip" title={target}>
        <ActorName>{target_name}</ActorName>
      </span>
    ) : (
      <code className="clip" title={target}>
        {target.startsWith("wh_") ? <Link to={to(`/webhooks/${target}`, { org: org ?? "" })}>{target}</Link> : target}
      </code>
    );
  return (
    <Panel flush>
      <Rows
        label="Audit log"
        list={log}
        rowKey={(entry) => entry.id}
        columns={[
          { title: "Change", cell: describeChange },
          !!showsTarget && { title: "Target", cell: targetCell },
          !!allOrgs && { title: "Org", width: 8, wideOnly: true, cell: (entry) => entry.org ?? "–" },
          { title: "By", cell: (entry) => <ActorName>{entry.actor.name}</ActorName> },
          { title: "When", width: 6.5, alignEnd: true, cell: (entry) => <Ago time={entry.at} /> },
        ]}
        empty={
          <Empty icon={History} title="No changes recorded">
            Each change to a webhook, secret or key is listed here, with who made it.
          </Empty>
        }
      />
    </Panel>
  );
}

export default function AuditLogPage() {
  const [target, setTarget] = useAddressState("target");
  return (
    <Page title="Audit log" lead="Who changed which webhook, secret or key.">
      <Group>
        <SearchFilter label="Webhook or key id" value={target} onChange={setTarget} />
      </Group>
      <AuditLog target={target} showsTarget />
    </Page>
  );
}
