import { Group, NativeSelect, Stack } from "@mantine/core";
import { useForm } from "@mantine/form";
import type { Webhook } from "../../src/client/index.js";
import { rotationWarnings } from "../../src/protocol/wire-warnings.js";
import { Confirm } from "../data/confirm.js";
import { useAction } from "../data/queries.js";
import { Callout } from "../ui/callout.js";
import { Code } from "../ui/code.js";
import { type Closable, FormDialog } from "../ui/dialog.js";
import { Opens } from "../ui/opens.js";
import { Panel } from "../ui/panel.js";
import { ShownOnceDialog } from "../ui/shown-once-dialog.js";
import { Countdown, useClock } from "../ui/time.js";
import { SCHEME_CHOICES } from "./form/choices.js";
import { VerificationCode } from "./verification-code.js";

const OVERLAPS = [
  { value: "0", label: "Not at all: it has leaked" },
  { value: "1", label: "1 hour" },
  { value: "24", label: "24 hours" },
  { value: "72", label: "3 days" },
  { value: "168", label: "7 days" },
];

function RotateDialog({ webhook, overlapping, onClose }: Closable & { webhook: Webhook; overlapping: boolean }) {
  const form = useForm({ initialValues: { hours: "24", signature_scheme: webhook.signature_scheme } });
  const { hours, signature_scheme } = form.values;
  const rotate = useAction((api) =>
    api.webhooks.rotateSecret(webhook.id, { overlap_hours: Number(hours), signature_scheme }),
  );
  const [gap] = hours === "0" ? [] : rotationWarnings(webhook);
  if (rotate.data) {
    return (
      <ShownOnceDialog title="Secret rotated" label="secret" text={rotate.data.secret} onClose={onClose}>
        {rotate.data.public_key
          ? "Give your receiver the new public key, which stays on the Signing tab. This secret signs only the second signature header."
          : "Copy the new secret to your receiver now."}{" "}
        It is not shown again.
        {rotate.data.warnings.map((warning) => ` ${warning}`)}
      </ShownOnceDialog>
    );
  }
  return (
    <FormDialog title="Rotate the secret" submitLabel="Rotate" action={rotate} onClose={onClose}>
      <NativeSelect
        label="Keep the current secret valid for"
        description={
          gap || hours === "0"
            ? undefined
            : "Meanwhile deliveries carry a signature for each secret, so that you can update the receiver without a gap."
        }
        data={OVERLAPS}
        data-autofocus
        {...form.getInputProps("hours")}
      />
      <NativeSelect label="Signature" data={SCHEME_CHOICES} {...form.getInputProps("signature_scheme")} />
      {gap && <Callout tone="warn">{gap}</Callout>}
      {overlapping && hours === "0" && (
        <Callout tone="warn">Earlier secrets that are still valid end at once too.</Callout>
      )}
    </FormDialog>
  );
}

export function SigningPanel({ webhook }: { webhook: Webhook }) {
  const expiry = webhook.previous_secret_expires_at;
  const overlapping = useClock((now) => expiry !== null && Date.parse(expiry) > now);
  const confirmRevoke = (onClose: () => void) => (
    <Confirm
      title="Revoke the earlier secrets?"
      submitLabel="Revoke"
      act={(api) => api.webhooks.revokePreviousSecret(webhook.id)}
      done="Earlier secrets revoked."
      onClose={onClose}
    >
      <p>A receiver that has only an earlier secret will refuse deliveries from now on.</p>
    </Confirm>
  );
  const rotate = (onClose: () => void) => (
    <RotateDialog webhook={webhook} overlapping={overlapping} onClose={onClose} />
  );
  return (
    <Stack>
      <Panel title="Signing secret">
        <Group justify="space-between">
          <p className="muted">
            It was shown once, when it was made. If it is lost or has leaked, rotate it.
            {webhook.public_key && " That also replaces the public key."}
          </p>
          <Opens dialog={rotate}>Rotate secret…</Opens>
        </Group>
        {expiry && overlapping && (
          <Callout tone="info">
            <Group justify="space-between" align="flex-start">
              <p>
                Earlier secrets sign deliveries too. The last of them expires{" "}
                <strong>
                  <Countdown time={expiry} />
                </strong>
                .
              </p>
              <Opens size="compact-sm" dialog={confirmRevoke}>
                Revoke now…
              </Opens>
            </Group>
          </Callout>
        )}
      </Panel>
      <PublicKeyPanel webhook={webhook} />
      <VerificationCode webhook={webhook} />
    </Stack>
  );
}

export function PublicKeyPanel({ webhook }: { webhook: Webhook }) {
  if (!webhook.public_key) return null;
  return (
    <Panel title="Ed25519 public key">
      <p className="muted">The receiver verifies with this. It cannot sign, so it need not be kept secret.</p>
      <Code label="public key" text={webhook.public_key} />
    </Panel>
  );
}
