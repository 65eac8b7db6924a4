import { KeyRound, Plus } from "lucide-react";
import type { Key } from "../../src/client/index.js";
import { Confirm } from "../data/confirm.js";
import { usePages } from "../data/queries.js";
import { useScope } from "../session/scope.js";
import { Empty } from "../ui/empty.js";
import { capitalize } from "../ui/format.js";
import { Opens } from "../ui/opens.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";
import { Rows } from "../ui/rows.js";
import { CodeList } from "../ui/tag.js";
import { Ago } from "../ui/time.js";
import { NewKeyDialog } from "./new-key-dialog.js";

function revokeButton(key: Key) {
  const dialog = (onClose: () => void) => (
    <Confirm
      title={`Revoke ${key.name}?`}
      submitLabel="Revoke key"
      act={(api) => api.keys.revoke(key.id)}
      done="Key revoked."
      onClose={onClose}
    >
      <p>It stops working at once, and so do the console sessions that came from it. This cannot be undone.</p>
    </Confirm>
  );
  return (
    <Opens size="compact-xs" aria-label={`Revoke ${key.name}`} dialog={dialog}>
      Revoke
    </Opens>
  );
}

export default function KeysPage() {
  const { allOrgs, pickedOrg } = useScope();
  const keys = usePages(["keys"], (api, page) => api.keys.list(page));
  return (
    <Page
      title="API keys"
      lead={`Keys let programs use the API. ${pickedOrg ? "Operator keys are listed under All orgs." : "They are not the secrets that sign deliveries."}`}
      actions={
        <Opens variant="filled" leftSection={<Plus size={16} />} dialog={(close) => <NewKeyDialog onClose={close} />}>
          Create key
        </Opens>
      }
    >
      <Panel flush>
        <Rows
          label="API keys"
          list={keys}
          rowKey={(key) => key.id}
          columns={[
            { title: "Name", cell: (key) => key.name },
            { title: "Role", width: 6, cell: (key) => capitalize(key.role) },
            !!allOrgs && { title: "Org", width: 8, wideOnly: true, cell: (key) => key.org ?? "All" },
            { title: "Scopes", wideOnly: true, cell: (key) => <CodeList items={key.scopes} /> },
            { title: "Created", width: 7, wideOnly: true, cell: (key) => <Ago time={key.created_at} /> },
            { title: "Actions", width: 5.5, hideTitle: true, alignEnd: true, cell: revokeButton },
          ]}
          empty={
            <Empty icon={KeyRound} title="No keys yet">
              Create one to manage webhooks from code, or to let a receiver catch up from the event feed.
            </Empty>
          }
        />
      </Panel>
    </Page>
  );
}
