import { Progress, TextInput } from "@mantine/core";
import { type UseFormReturnType, useForm } from "@mantine/form";
import { useState } from "react";
import type { Job } from "../../src/client/index.js";
import { useRead } from "../data/queries.js";
import { type Closable, Dialog } from "../ui/dialog.js";
import { Failure } from "../ui/failure.js";
import { countOf, fromLocalInput, toLocalInput } from "../ui/format.js";
import { DoneButton } from "../ui/shown-once-dialog.js";

const DAY_MS = 86_400_000;

type Period = { since: string; until: string };

/** The times of a replay, backfill or recovery. They start as the last day. */
export function usePeriod() {
  const form = useForm<Period>({
    initialValues: { since: toLocalInput(Date.now() - DAY_MS), until: "" },
    validate: { until: (until, { since }) => (until && until <= since ? "It must be later than the start." : null) },
  });
  const { since, until } = form.values;
  return { form, period: { since: fromLocalInput(since) ?? since, until: fromLocalInput(until) } };
}

export function PeriodFields({ form }: { form: UseFormReturnType<Period> }) {
  return (
    <>
      <TextInput type="datetime-local" label="From" required {...form.getInputProps("since")} />
      <TextInput
        type="datetime-local"
        label="Until"
        description="Empty means up to now."
        {...form.getInputProps("until")}
      />
    </>
  );
}

interface JobProgressProps extends Closable {
  title: string;
  started: Job;
  /** Says what came of it, given a text such as "3 deliveries", or nothing if it queued none. */
  result: (count: string | undefined) => string;
}

/** Follows a job that queues deliveries. */
export function JobProgress({ title, started, result, onClose }: JobProgressProps) {
  const [finished, setFinished] = useState(started.status !== "running");
  const { data: job = started, error } = useRead(["job", started.id], (api) => api.jobs.get(started.id), {
    every: !finished && 500,
  });
  if (job.status !== "running" && !finished) setFinished(true);
  const count = countOf(job.processed, "delivery", "deliveries");
  const outcome =
    job.status === "done" ? result(job.processed > 0 ? count : undefined) : `It failed after queueing ${count}.`;
  return (
    <Dialog title={title} onClose={onClose}>
      <Progress aria-label="Progress" value={job.progress * 100} />
      <p role="status">{finished ? outcome : `Queued ${count} so far. It goes on if you close this.`}</p>
      <Failure error={error} quiet />
      <DoneButton onClose={onClose} />
    </Dialog>
  );
}
