import { Group, Stack, TagsInput } from "@mantine/core";
import { useForm } from "@mantine/form";
import type { Caller, Client } from "../../src/client/index.js";
import { NOTICE_DESCRIPTIONS } from "../../src/protocol/notices.js";
import { useAction } from "../data/queries.js";
import { useCallerInOrg } from "../data/reads.js";
import { Callout } from "../ui/callout.js";
import { Failure } from "../ui/failure.js";
import { Loaded } from "../ui/loaded.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";
import { Prose } from "../ui/prose.js";
import { SubmitButton } from "../ui/submit-button.js";
import { forReader } from "../ui/wording.js";

/** Applies what was added and removed to the list as it is now, which someone else may have changed. */
async function saveChanges(api: Client, before: string[], after: string[]) {
  const current = (await api.me()).org?.admin_emails ?? [];
  const kept = current.filter((address) => after.includes(address) || !before.includes(address));
  return api.orgs.setAdminEmails([...new Set([...kept, ...after.filter((address) => !before.includes(address))])]);
}

function AddressForm({ caller }: { caller: Caller }) {
  const form = useForm({ initialValues: { admin_emails: caller.org?.admin_emails ?? [] } });
  const save = useAction(
    (api) =>
      saveChanges(
        api.forOrg(caller.org?.uid ?? ""),
        form.getInitialValues().admin_emails,
        form.getValues().admin_emails,
      ),
    {
      done: "Addresses saved.",
      onSuccess({ admin_emails }) {
        form.setInitialValues({ admin_emails });
        form.reset();
      },
    },
  );
  return (
    <form onSubmit={form.onSubmit(() => save.mutate())}>
      <Stack>
        {!caller.mail_enabled && (
          <Callout tone="warn">
            <p>
              <Prose>
                {forReader(
                  "No mail is sent for now, but notices appear on the overview. Set `INTURN_SMTP_URL` to send it.",
                )}
              </Prose>
            </p>
          </Callout>
        )}
        <TagsInput
          label="Addresses"
          description="Up to 20. Press Enter after each."
          placeholder="ops@example.com"
          splitChars={[",", ";", " ", "\n"]}
          {...form.getInputProps("admin_emails")}
        />
        <Failure error={save.error} />
        <Group>
          <SubmitButton loading={save.isPending}>Save addresses</SubmitButton>
        </Group>
      </Stack>
    </form>
  );
}

export default function AdminAddressesPage() {
  return (
    <Page title="Admin addresses" lead="Who is mailed when a webhook is in trouble.">
      <div className="columns">
        <Panel title="Recipients">
          <Loaded query={useCallerInOrg({ fresh: true })}>{(caller) => <AddressForm caller={caller} />}</Loaded>
        </Panel>
        <Panel title="What they are told" flush>
          <ul className="list">
            {Object.values(NOTICE_DESCRIPTIONS).map((description) => (
              <li key={description}>{description}</li>
            ))}
            <li className="muted small">Each kind is mailed at most once an hour for each webhook.</li>
          </ul>
        </Panel>
      </div>
    </Page>
  );
}
