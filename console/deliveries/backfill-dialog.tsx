import { useAction } from "../data/queries.js";
import { type Closable, FormDialog } from "../ui/dialog.js";
import { JobProgress, PeriodFields, usePeriod } from "./job-dialog.js";

const TITLE = "Send missed events";

const result = (count?: string) => (count ? `Queued ${count}.` : "It has missed no event in that range.");

export function BackfillDialog({ webhookId, onClose }: Closable & { webhookId: string }) {
  const { form, period } = usePeriod();
  const backfill = useAction((api) => api.webhooks.backfill(webhookId, period));
  if (backfill.data) return <JobProgress title={TITLE} started={backfill.data} result={result} onClose={onClose} />;
  return (
    <FormDialog title={TITLE} submitLabel="Queue them" action={backfill} validate={form.validate} onClose={onClose}>
      <p className="muted">
        These are the events that it subscribes to, but that were published before it existed or while it was disabled.
        They join the back of the queue in order. Nothing is queued twice.
      </p>
      <PeriodFields form={form} />
    </FormDialog>
  );
}
