import type { EventOf } from "../../src/client/index.js";
import type { NoticeData, NoticeType } from "../../src/protocol/notices.js";
import { SLOW, usePages } from "../data/queries.js";
import { summarize } from "../deliveries/answers.js";
import { useScope } from "../session/scope.js";
import { withoutScheme } from "../ui/format.js";
import { Panel } from "../ui/panel.js";
import { RowLink } from "../ui/row-link.js";
import { Rows } from "../ui/rows.js";
import { Tag, type Tone } from "../ui/tag.js";
import { Ago } from "../ui/time.js";

const KINDS: Record<NoticeType, [Tone, string]> = {
  "webhook.failing": ["warn", "Failing"],
  "webhook.recovered": ["good", "Recovered"],
  "webhook.delivery_exhausted": ["bad", "Exhausted"],
  "webhook.paused": ["bad", "Paused"],
  "webhook.disabled": ["bad", "Disabled"],
};

function kind(notice: EventOf) {
  const [tone, label] = KINDS[notice.type as NoticeType];
  return <Tag tone={tone}>{label}</Tag>;
}

/** An erasure leaves a notice without its data. */
const dataOf = (notice: EventOf) => notice.data as NoticeData | null;

function lastAnswer(notice: EventOf) {
  const answer = dataOf(notice)?.last_answer;
  return <span className="clip muted">{answer ? summarize(answer) : "–"}</span>;
}

export function Notices() {
  const { allOrgs, to } = useScope();
  const notices = usePages(
    ["notices"],
    (api, { cursor }) =>
      api.events.list({ type: Object.keys(KINDS), order: "desc", all_orgs: allOrgs, cursor, limit: 6 }),
    { every: SLOW },
  );
  const link = (notice: EventOf) => (
    <RowLink to={to(`/webhooks/${notice.object?.id}`, { org: notice.org })}>
      {withoutScheme(dataOf(notice)?.webhook.url ?? notice.object?.id ?? "")}
    </RowLink>
  );
  return (
    <Panel title="Notices" flush>
      <Rows
        label="Notices"
        list={notices}
        rowKey={(notice) => notice.id}
        columns={[
          { title: "Notice", width: 7.25, cell: kind },
          { title: "Webhook", cell: link },
          !!allOrgs && {
            title: "Org",
            width: 7,
            wideOnly: true,
            cell: ({ org }) => <span className="clip">{org}</span>,
          },
          { title: "Last answer", wideOnly: true, cell: lastAnswer },
          { title: "When", width: 6.25, alignEnd: true, cell: (notice) => <Ago time={notice.created_at} /> },
        ]}
        empty={
          <ul className="list muted">
            <li>None so far. A notice is written when a webhook starts failing, recovers, or is paused or disabled.</li>
          </ul>
        }
      />
    </Panel>
  );
}
