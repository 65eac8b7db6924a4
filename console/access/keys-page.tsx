import { KeyRound, Plus } from "lucide-react";
import type { Key } from "../../src/client/index.js";
import { SLOW, usePages } from "../data/queries.js";
import { useScope } from "../session/scope.js";
import { Empty } from "../ui/empty.js";
import { capitalize } from "../ui/format.js";
import { Opens } from "../ui/opens.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";
import { Rows } from "../ui/rows.js";
import { CodeList } from "../ui/tag.js";
import { Ago, Countdown } from "../ui/time.js";
import { ActorName } from "./actor-name.js";
import { EndSessionsDialog } from "./end-sessions-dialog.js";
import { NewKeyDialog } from "./new-key-dialog.js";
import { RevokeKeyDialog } from "./revoke-key-dialog.js";

function describe({ name, created_at, created_by, expires_at }: Key) {
  return (
    <>
      {name}
      <p className="muted small">
        Made <Ago time={created_at} />
        {created_by && (
          <>
            {" "}
            by <ActorName>{created_by.name}</ActorName>
          </>
        )}
        {expires_at && (
          <>
            {" "}
            · expires <Countdown time={expires_at} />
          </>
        )}
      </p>
    </>
  );
}

function lastUse({ last_used_at }: Key) {
  return last_used_at ? <Ago time={last_used_at} /> : <span className="muted">Not seen</span>;
}

function revokeButton(key: Key) {
  const dialog = (onClose: () => void) => <RevokeKeyDialog apiKey={key} onClose={onClose} />;
  return (
    <Opens size="compact-xs" aria-label={`Revoke ${key.name}`} dialog={dialog}>
      Revoke
    </Opens>
  );
}

export default function KeysPage() {
  const { allOrgs, caller, org, pickedOrg } = useScope();
  const keys = usePages(["keys"], (api, page) => api.keys.list(page), { every: SLOW });
  const actions = (
    <>
      {org && <Opens dialog={(close) => <EndSessionsDialog org={org} onClose={close} />}>Sign a person out…</Opens>}
      {caller.allow_keys && (
        <Opens variant="filled" leftSection={<Plus size={16} />} dialog={(close) => <NewKeyDialog onClose={close} />}>
          Create key
        </Opens>
      )}
    </>
  );
  const notes = [
    "Keys let programs use the API.",
    pickedOrg ? "Operator keys are listed under All orgs." : "They are not the secrets that sign deliveries.",
    !caller.allow_keys && "The link that signed you in does not let you create any.",
    !caller.allow_keys && caller.role === "operator" && "One from “inturn console --allow-keys” does.",
  ];
  return (
    <Page title="API keys" lead={notes.filter(Boolean).join(" ")} actions={actions}>
      <Panel flush>
        <Rows
          label="API keys"
          list={keys}
          rowKey={(key) => key.id}
          columns={[
            { title: "Name", cell: describe },
            { title: "Role", width: 6, wideOnly: true, cell: (key) => capitalize(key.role) },
            !!allOrgs && { title: "Org", width: 8, wideOnly: true, cell: (key) => key.org ?? "All" },
            { title: "Scopes", wideOnly: true, cell: (key) => <CodeList items={key.scopes} /> },
            { title: "Last used", width: 6.5, cell: lastUse },
            { title: "Actions", width: 5.5, hideTitle: true, alignEnd: true, cell: revokeButton },
          ]}
          empty={
            <Empty icon={KeyRound} title="No keys yet">
              With a key, code can manage webhooks, and a receiver can catch up from the event feed.
            </Empty>
          }
        />
      </Panel>
    </Page>
  );
}
