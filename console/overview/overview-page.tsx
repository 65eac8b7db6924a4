import type { Stats } from "../../src/client/index.js";
import { useScope } from "../session/scope.js";
import { countOf, formatCount } from "../ui/format.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";
import { NoWebhooks } from "../webhooks/add-webhook.js";
import { NeedsAttention } from "./needs-attention.js";
import { Notices } from "./notices.js";
import { StatsView } from "./stats-view.js";
import { useStats } from "./use-stats.js";

function total({ active, paused, disabled }: Stats["webhooks"]): number {
  return active + paused + disabled;
}

function census(counts: Stats["webhooks"], allOrgs: boolean | undefined): string {
  const stopped = (["paused", "disabled"] as const)
    .filter((state) => counts[state] > 0)
    .map((state) => `${formatCount(counts[state])} ${state}`);
  return [countOf(total(counts), "webhook") + (allOrgs ? " across all orgs" : ""), ...stopped].join(" · ");
}

export function OverviewPage() {
  const { allOrgs, can } = useScope();
  const counts = useStats().query.data?.webhooks;
  const start = (
    <Panel flush>
      <NoWebhooks />
    </Panel>
  );
  return (
    <Page title="Overview" lead={counts ? census(counts, allOrgs) : "…"}>
      {can("manageWebhooks") && (counts && total(counts) === 0 ? start : <NeedsAttention />)}
      <StatsView />
      <Notices />
    </Page>
  );
}
