import { Button, Group, Stack, TagsInput } from "@mantine/core";
import { useForm } from "@mantine/form";
import type { Caller } from "../../src/client/index.js";
import { NOTICE_DESCRIPTIONS } from "../../src/protocol/notices.js";
import { useAction } from "../data/queries.js";
import { useCallerInOrg } from "../data/reads.js";
import { Callout } from "../ui/callout.js";
import { Failure } from "../ui/failure.js";
import { Loaded } from "../ui/loaded.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";

function AddressForm({ caller }: { caller: Caller }) {
  const form = useForm({ initialValues: { addresses: caller.org?.admin_emails ?? [] } });
  const save = useAction((api) => api.orgs.setAdminEmails(form.values.addresses), { done: "Addresses saved." });
  return (
    <form onSubmit={form.onSubmit(() => save.mutate())}>
      <Stack>
        {!caller.mail_enabled && (
          <Callout tone="warn">
            <p>
              This server sends no mail until its operator sets <code>INTURN_SMTP_URL</code>. Notices still appear on
              the overview.
            </p>
          </Callout>
        )}
        <TagsInput
          label="Addresses"
          description="Up to 20. Press Enter after each."
          placeholder="ops@example.com"
          splitChars={[",", ";", " ", "\n"]}
          {...form.getInputProps("addresses")}
        />
        <Failure error={save.error} />
        <Group>
          <Button type="submit" loading={save.isPending}>
            Save addresses
          </Button>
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
          <Loaded query={useCallerInOrg()}>{(caller) => <AddressForm caller={caller} />}</Loaded>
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
