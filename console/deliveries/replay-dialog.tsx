import { NativeSelect, Progress, TextInput } from "@mantine/core";
import { useForm } from "@mantine/form";
import { useState } from "react";
import type { Body, Job } from "../../src/client/index.js";
import { useAction, useRead } from "../data/queries.js";
import { type Closable, Dialog, FormDialog } from "../ui/dialog.js";
import { Failure } from "../ui/failure.js";
import { countOf, fromLocalInput, toLocalInput } from "../ui/format.js";
import { DoneButton } from "../ui/shown-once-dialog.js";

const DAY_MS = 86_400_000;

const CHOICES = [
  { value: "exhausted", label: "Those that used up their attempts" },
  { value: "skipped", label: "Those that were skipped" },
  { value: "succeeded", label: "Those that succeeded" },
  { value: "all", label: "All that are finished" },
];

function ReplayProgress({ started, onClose }: Closable & { started: Job }) {
  const [finished, setFinished] = useState(started.status !== "running");
  const { data: job = started, error } = useRead(["job", started.id], (api) => api.jobs.get(started.id), {
    every: !finished && 500,
  });
  if (job.status !== "running" && !finished) setFinished(true);
  const count = countOf(job.processed, "delivery", "deliveries");
  const done = job.processed > 0 ? `Queued ${count} to be sent again.` : "No delivery in that range matches.";
  const result = job.status === "failed" ? `The replay failed after it had queued ${count}.` : done;
  return (
    <Dialog title="Replay deliveries" onClose={onClose}>
      <Progress aria-label="Replay progress" value={job.progress * 100} />
      <p role="status">{finished ? result : `Queued ${count} so far. It goes on if you close this.`}</p>
      <Failure error={error} quiet />
      <DoneButton onClose={onClose} />
    </Dialog>
  );
}

export function ReplayDialog({ webhookId, onClose }: Closable & { webhookId: string }) {
  const form = useForm({
    initialValues: {
      since: toLocalInput(Date.now() - DAY_MS),
      until: "",
      status: "exhausted" as Body<"replay">["status"],
    },
    validate: { until: (until, { since }) => (until && until <= since ? "It must be later than the start." : null) },
  });
  const { since, until, status } = form.values;
  const replay = useAction((api) =>
    api.deliveries.replay(webhookId, { since: fromLocalInput(since) ?? since, until: fromLocalInput(until), status }),
  );
  if (replay.data) return <ReplayProgress started={replay.data} onClose={onClose} />;
  return (
    <FormDialog
      title="Replay deliveries"
      submitLabel="Replay"
      action={replay}
      validate={form.validate}
      onClose={onClose}
    >
      <p className="muted">They join the back of the queue in their first order, each with a full set of retries.</p>
      <NativeSelect label="Which deliveries" data={CHOICES} data-autofocus {...form.getInputProps("status")} />
      <TextInput type="datetime-local" label="From" required {...form.getInputProps("since")} />
      <TextInput
        type="datetime-local"
        label="Until"
        description="Empty means up to now."
        {...form.getInputProps("until")}
      />
    </FormDialog>
  );
}
