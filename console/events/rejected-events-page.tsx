import { Button, Group } from "@mantine/core";
import { CircleCheck } from "lucide-react";
import { useState } from "react";
import { InturnError, type RejectedEvent } from "../../src/client/index.js";
import { Confirm } from "../data/confirm.js";
import { SLOW, showFailure, useAction, usePages } from "../data/queries.js";
import { Json } from "../ui/code.js";
import { Dialog } from "../ui/dialog.js";
import { Empty } from "../ui/empty.js";
import { Opens } from "../ui/opens.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";
import { Prose } from "../ui/prose.js";
import { Rows } from "../ui/rows.js";
import { Ago } from "../ui/time.js";

const QUEUED = "Queued to be checked again.";

function RejectedActions({ event }: { event: RejectedEvent & { data_text: string } }) {
  const [isOvertaken, setOvertaken] = useState(false);
  const retry = useAction((api) => api.rejectedEvents.retry(event.id), {
    done: QUEUED,
    alwaysNew: true,
    onError: (error) =>
      error instanceof InturnError && error.code === "conflict" ? setOvertaken(true) : showFailure(error),
  });
  const data = (onClose: () => void) => (
    <Dialog title={event.type} wide onClose={onClose}>
      <Json label="data" text={event.data_text} />
    </Dialog>
  );
  const discard = (onClose: () => void) => (
    <Confirm
      title="Discard this event?"
      submitLabel="Discard event"
      act={(api) => api.rejectedEvents.discard(event.id)}
      done="Event discarded."
      onClose={onClose}
    >
      <p>It will never be published. This cannot be undone.</p>
    </Confirm>
  );
  return (
    <Group gap={6} justify="flex-end">
      <Opens size="compact-xs" dialog={data}>
        Data
      </Opens>
      <Button size="compact-xs" variant="default" onClick={() => retry.mutate()} loading={retry.isPending}>
        Retry
      </Button>
      {isOvertaken && (
        <Confirm
          title="Send it out of order?"
          submitLabel="Retry anyway"
          act={(api) => api.rejectedEvents.retry(event.id, { force: true })}
          done={QUEUED}
          onClose={() => setOvertaken(false)}
        >
          <p>
            Its object has, or may have had, a later event. Receivers will get this one last, and take it for the
            newest.
          </p>
        </Confirm>
      )}
      <Opens size="compact-xs" dialog={discard}>
        Discard
      </Opens>
    </Group>
  );
}

function describe({ type, org, event_id, reason }: RejectedEvent) {
  return (
    <>
      <strong>{type}</strong> <span className="muted">for {org}</span> {event_id && <code>{event_id}</code>}
      <p className="small">
        <Prose>{reason}</Prose>
      </p>
    </>
  );
}

export default function RejectedEventsPage() {
  const events = usePages(["rejected"], (api, page) => api.rejectedEvents.list(page), { every: SLOW });
  return (
    <Page
      title="Rejected events"
      lead="Published from SQL, and refused after their commit. Mend the cause and retry them, or discard them."
    >
      <Panel flush>
        <Rows
          label="Rejected events"
          list={events}
          rowKey={(event) => event.id}
          columns={[
            { title: "Event and reason", cell: describe },
            { title: "Rejected", width: 7, wideOnly: true, cell: (event) => <Ago time={event.rejected_at} /> },
            {
              title: "Actions",
              hideTitle: true,
              width: 13,
              narrowWidth: 5.5,
              cell: (event) => <RejectedActions event={event} />,
            },
          ]}
          empty={
            <Empty icon={CircleCheck} title="Nothing was rejected">
              Every event published from SQL has been accepted.
            </Empty>
          }
        />
      </Panel>
    </Page>
  );
}
