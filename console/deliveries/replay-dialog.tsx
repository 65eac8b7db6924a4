import { NativeSelect } from "@mantine/core";
import { useState } from "react";
import type { Body } from "../../src/client/index.js";
import { useAction } from "../data/queries.js";
import { type Closable, FormDialog } from "../ui/dialog.js";
import { JobProgress, PeriodFields, usePeriod } from "./job-dialog.js";

const TITLE = "Replay deliveries";

const CHOICES = [
  { value: "exhausted", label: "Those that used up their attempts" },
  { value: "skipped", label: "Those that were skipped" },
  { value: "succeeded", label: "Those that succeeded" },
  { value: "all", label: "All that are finished" },
];

const result = (count?: string) => (count ? `Queued ${count} to be sent again.` : "No delivery in that range matches.");

export function ReplayDialog({ webhookId, onClose }: Closable & { webhookId: string }) {
  const { form, period } = usePeriod();
  const [status, setStatus] = useState<Body<"replay">["status"]>("exhausted");
  const replay = useAction((api) => api.deliveries.replay(webhookId, { ...period, status }));
  if (replay.data) return <JobProgress title={TITLE} started={replay.data} result={result} onClose={onClose} />;
  return (
    <FormDialog title={TITLE} submitLabel="Replay" action={replay} validate={form.validate} onClose={onClose}>
      <p className="muted">They join the back of the queue in their first order, each with a full set of retries.</p>
      <NativeSelect
        label="Which deliveries"
        data={CHOICES}
        data-autofocus
        value={status}
        onChange={(event) => setStatus(event.target.value as typeof status)}
      />
      <PeriodFields form={form} />
    </FormDialog>
  );
}
