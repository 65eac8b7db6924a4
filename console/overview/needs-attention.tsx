import { Group } from "@mantine/core";
import { ChevronRight } from "lucide-react";
import { Link } from "react-router";
import type { Client, Webhook } from "../../src/client/index.js";
import { LIVE, useRead } from "../data/queries.js";
import { useScope } from "../session/scope.js";
import { Callout } from "../ui/callout.js";
import { formatCount } from "../ui/format.js";
import { Loaded } from "../ui/loaded.js";
import { Panel } from "../ui/panel.js";
import { Countdown } from "../ui/time.js";
import { describeTrouble, WebhookRowLink, WebhookTag } from "../webhooks/webhook-parts.js";

const SHOWN = 6;
const SORTED = 200;

/** What broke by itself comes before what someone stopped, and then the longest queue. */
async function readTroubled(api: Client, all_orgs: true | undefined): Promise<Webhook[]> {
  const { data } = await api.webhooks.list({ attention: true, all_orgs, limit: SORTED });
  const onRequest = (webhook: Webhook) => Number(webhook.status_reason === "manual");
  return data.sort((a, b) => onRequest(a) - onRequest(b) || b.backlog - a.backlog);
}

function TroubledRow({ webhook }: { webhook: Webhook }) {
  const { allOrgs } = useScope();
  return (
    <Group component="li" wrap="nowrap" gap="sm">
      <div className="grow">
        <Group gap="2px 0.5rem">
          <WebhookRowLink webhook={webhook} />
          <WebhookTag webhook={webhook} />
        </Group>
        <p className="muted small">
          {allOrgs && `${webhook.org} · `}
          {describeTrouble(webhook)}
          {webhook.backlog > 0 && ` · ${formatCount(webhook.backlog)} waiting`}
          {webhook.next_attempt_at && (
            <>
              {" "}
              · next attempt <Countdown time={webhook.next_attempt_at} />
            </>
          )}
        </p>
      </div>
      <ChevronRight size={16} className="muted" />
    </Group>
  );
}

export function NeedsAttention() {
  const { allOrgs, to } = useScope();
  const query = useRead(["troubled"], (api) => readTroubled(api, allOrgs), { every: 2 * LIVE });
  const list = (webhooks: Webhook[]) => (
    <Panel
      title="Needs attention"
      flush
      actions={webhooks.length > SHOWN && <Link to={to("/webhooks", { status: "needs attention" })}>See all</Link>}
    >
      <ul className="list">
        {webhooks.slice(0, SHOWN).map((webhook) => (
          <TroubledRow key={webhook.id} webhook={webhook} />
        ))}
      </ul>
    </Panel>
  );
  const allWell = <Callout tone="good">No webhook needs attention.</Callout>;
  return <Loaded query={query}>{(webhooks) => (webhooks.length > 0 ? list(webhooks) : allWell)}</Loaded>;
}
