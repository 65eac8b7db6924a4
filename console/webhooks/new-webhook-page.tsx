import { Button } from "@mantine/core";
import { useEffect, useState } from "react";
import { Link } from "react-router";
import type { Answer } from "../../src/client/index.js";
import { useScope } from "../session/scope.js";
import { Callout } from "../ui/callout.js";
import { Code } from "../ui/code.js";
import { Opens } from "../ui/opens.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";
import { Prose } from "../ui/prose.js";
import { forReader } from "../ui/wording.js";
import { toCreation } from "./form/values.js";
import { WebhookForm } from "./form/webhook-form.js";
import { PublicKeyPanel } from "./signing-panel.js";
import { TestDialog } from "./test-dialog.js";
import { VerificationCode } from "./verification-code.js";

function Created({ webhook }: { webhook: Answer<"createWebhook"> }) {
  const { to } = useScope();
  useEffect(() => void window.scrollTo(0, 0), []);
  const actions = (
    <>
      <Opens dialog={(onClose) => <TestDialog webhook={webhook} onClose={onClose} />}>Send test</Opens>
      <Button component={Link} to={to(`/webhooks/${webhook.id}`)} replace>
        Go to the webhook
      </Button>
    </>
  );
  return (
    <Page title="Webhook created" lead={webhook.url} actions={actions}>
      {webhook.warnings.map((warning) => (
        <Callout key={warning} tone="warn">
          <p>
            <Prose>{forReader(warning)}</Prose>
          </p>
        </Callout>
      ))}
      <Panel title="Signing secret">
        <p role="alert">
          <strong>Copy it now: it is not shown again.</strong>{" "}
          {webhook.public_key
            ? "It signs only the second signature header."
            : "Give it to your receiver as WEBHOOK_SECRET."}
        </p>
        <Code label="secret" text={webhook.secret} />
      </Panel>
      <PublicKeyPanel webhook={webhook} />
      <VerificationCode webhook={webhook} />
    </Page>
  );
}

export default function NewWebhookPage() {
  const { to } = useScope();
  const [created, setCreated] = useState<Answer<"createWebhook">>();
  if (created) return <Created webhook={created} />;
  return (
    <Page title="Add a webhook" back={{ to: to("/webhooks"), label: "Webhooks" }}>
      <WebhookForm
        save={(api, values) => api.webhooks.create(toCreation(values))}
        onSaved={setCreated}
        cancelTo={to("/webhooks")}
      />
    </Page>
  );
}
