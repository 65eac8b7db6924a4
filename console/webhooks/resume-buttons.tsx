import { Button, Checkbox } from "@mantine/core";
import { useState } from "react";
import type { Webhook } from "../../src/client/index.js";
import { Confirm } from "../data/confirm.js";
import { useAction, useButtonAction } from "../data/queries.js";
import { type Closable, FormDialog } from "../ui/dialog.js";
import { countOf, formatMoment } from "../ui/format.js";
import { Opens } from "../ui/opens.js";

const RESUMED = "Active again. Its backlog is queued.";

function EnableDialog({ webhook, onClose }: Closable & { webhook: Webhook }) {
  const [backfills, setBackfills] = useState(true);
  // Kept from the opening, since enabling changes it.
  const [since] = useState(webhook.status_since);
  const enable = useAction(
    async (api) => {
      await api.webhooks.resume(webhook.id);
      if (backfills) await api.webhooks.backfill(webhook.id, { since });
    },
    { done: backfills ? "Active again. Its backlog and what it missed are queued." : RESUMED, onSuccess: onClose },
  );
  return (
    <FormDialog title="Enable this webhook?" submitLabel="Enable webhook" action={enable} onClose={onClose}>
      <Checkbox
        label="Also send the events that it missed"
        description={`Those published since it was disabled on ${formatMoment(since)}, as far as they are still kept.`}
        checked={backfills}
        onChange={(event) => setBackfills(event.target.checked)}
      />
    </FormDialog>
  );
}

export function ResumeButtons({ webhook }: { webhook: Webhook }) {
  const isPaused = webhook.status === "paused";
  const resume = useButtonAction((api) => api.webhooks.resume(webhook.id), RESUMED);
  const confirmSkip = (onClose: () => void) => (
    <Confirm
      title="Skip the backlog?"
      submitLabel={isPaused ? "Skip and resume" : "Skip and enable"}
      act={(api) => api.webhooks.resume(webhook.id, { skip_backlog: true })}
      done="Active again, without its backlog."
      onClose={onClose}
    >
      <p>
        The receiver will not get {countOf(webhook.backlog, "waiting event")}, only those published from now on. Skipped
        deliveries can be replayed later.
      </p>
    </Confirm>
  );
  return (
    <>
      {isPaused ? (
        <Button {...resume}>Resume</Button>
      ) : (
        <Opens variant="filled" dialog={(onClose) => <EnableDialog webhook={webhook} onClose={onClose} />}>
          Enable…
        </Opens>
      )}
      {webhook.backlog > 0 && <Opens dialog={confirmSkip}>Skip the backlog…</Opens>}
    </>
  );
}
