import type { Job } from "../../src/client/index.js";
import { useAction, useRead } from "../data/queries.js";
import { useScope } from "../session/scope.js";
import { type Closable, FormDialog } from "../ui/dialog.js";
import { Failure } from "../ui/failure.js";
import { countOf } from "../ui/format.js";
import { JobProgress, PeriodFields, usePeriod } from "./job-dialog.js";

const TITLE = "Recover from an outage";

export function RecoveryDialog({ onClose }: Closable) {
  const { allOrgs } = useScope();
  const { form, period } = usePeriod();
  const outage = { ...period, all_orgs: allOrgs };
  const recovery = useAction((api) => api.recoveries.create(outage));
  const { data: counts, error } = useRead(
    ["recovery", outage],
    (api) => api.recoveries.create({ ...outage, dry_run: true }),
    { fresh: true, enabled: period.since !== "" && form.isValid() && !recovery.data },
  );
  if (recovery.data) {
    const resumed = countOf(recovery.data.webhooks, "webhook");
    const result = (count = "no deliveries") => `Resumed ${resumed}, and queued ${count} to be sent again.`;
    return <JobProgress title={TITLE} started={recovery.data as Job} result={result} onClose={onClose} />;
  }
  return (
    <FormDialog title={TITLE} submitLabel="Recover" action={recovery} validate={form.validate} onClose={onClose}>
      <p className="muted">
        This resumes the webhooks that failures paused, and replays the deliveries that used up their attempts in that
        time{allOrgs && ", in every org"}.
      </p>
      <PeriodFields form={form} />
      <p role="status">
        {counts &&
          `It would resume ${countOf(counts.webhooks, "webhook")} and replay ${countOf(counts.deliveries, "delivery", "deliveries")}.`}
      </p>
      <Failure error={error} quiet />
    </FormDialog>
  );
}
