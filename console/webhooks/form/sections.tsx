import { ActionIcon, Button, Group, Input, NativeSelect, Radio, Stack, TextInput } from "@mantine/core";
import { randomId } from "@mantine/hooks";
import { Plus, X } from "lucide-react";
import { LIMITS } from "../../../src/protocol/limits.js";
import { useScope } from "../../session/scope.js";
import { CodeInput } from "../../ui/code-input.js";
import { SecretInput } from "../../ui/secret-input.js";
import { BatchFields } from "./batch-fields.js";
import { FORMAT_CHOICES, ORDERING_CHOICES, PAYLOAD_CHOICES, SCHEME_CHOICES } from "./choices.js";
import { SignInFields } from "./connection-fields.js";
import { MigrationFields } from "./migration-fields.js";
import { TemplateFields } from "./template-fields.js";
import type { FieldsProps } from "./values.js";

function FilterFields({ form }: FieldsProps) {
  return (
    <CodeInput
      label="Conditions"
      description="JSON that maps dotted paths to a value, or to $in, $ne, $exists, $gt, $gte, $lt or $lte. All must hold."
      placeholder={'{\n  "data.status": "paid",\n  "data.total": { "$gte": 1000 }\n}'}
      {...form.getInputProps("filter")}
    />
  );
}

function PaceFields({ form, creating }: FieldsProps) {
  return (
    <>
      <Radio.Group
        label="Order"
        description={!creating && "A change applies once the present backlog is sent."}
        {...form.getInputProps("ordering")}
      >
        <Stack gap="xs" mt="xs">
          {Object.entries(ORDERING_CHOICES).map(([value, choice]) => (
            <Radio key={value} value={value} {...choice} />
          ))}
        </Stack>
      </Radio.Group>
      <div className="columns fields">
        <TextInput
          inputMode="decimal"
          label="Most in flight"
          description={`Up to ${LIMITS.maxInFlight}, unless the order is strict.`}
          placeholder={String(useScope().caller.webhook_defaults.max_in_flight)}
          disabled={form.values.ordering === "strict"}
          {...form.getInputProps("max_in_flight")}
        />
        <TextInput
          inputMode="decimal"
          label="Rate limit"
          description="Requests a second."
          placeholder="No limit"
          {...form.getInputProps("rate_limit")}
        />
      </div>
      <TextInput
        label="Retry schedule"
        description="The pauses between attempts, such as 30s, 5m, 2h."
        placeholder="The server's schedule"
        {...form.getInputProps("retry_schedule")}
      />
    </>
  );
}

function HeaderFields({ form }: FieldsProps) {
  return (
    <Input.Wrapper
      label="Own headers"
      labelElement="div"
      description="For the receiver's own authentication. Values are encrypted, and not shown again."
      data-path="headers"
      error={form.errors.headers}
    >
      <Stack gap="xs" my="xs" align="flex-start">
        {form.values.headers.map(({ key }, index) => (
          <Group key={key} gap="xs" wrap="nowrap" w="100%">
            <TextInput
              aria-label="Header name"
              placeholder="Name"
              flex={1}
              {...form.getInputProps(`headers.${index}.name`)}
            />
            <SecretInput
              aria-label="Header value"
              placeholder="Value"
              flex={1}
              {...form.getInputProps(`headers.${index}.value`)}
            />
            <ActionIcon
              variant="subtle"
              color="gray"
              aria-label="Remove header"
              onClick={() => form.removeListItem("headers", index)}
            >
              <X size={16} />
            </ActionIcon>
          </Group>
        ))}
        <Button
          variant="default"
          size="xs"
          leftSection={<Plus size={14} />}
          onClick={() => form.insertListItem("headers", { key: randomId(), name: "", value: "" })}
        >
          Add header
        </Button>
      </Stack>
    </Input.Wrapper>
  );
}

function RequestFields({ form, creating }: FieldsProps) {
  return (
    <>
      <div className="columns fields">
        <NativeSelect label="Body" data={FORMAT_CHOICES} {...form.getInputProps("format")} />
        <NativeSelect label="Payload" data={PAYLOAD_CHOICES} {...form.getInputProps("payload")} />
      </div>
      {creating && <NativeSelect label="Signature" data={SCHEME_CHOICES} {...form.getInputProps("signature_scheme")} />}
      <HeaderFields form={form} />
    </>
  );
}

/** The settings that most webhooks leave alone, each group folded away. */
export const SECTIONS = [
  { title: "Filter", summary: "Send only events whose content matches", fields: ["filter"], Fields: FilterFields },
  {
    title: "Order and pace",
    summary: "Parallel delivery, rate limit and retries",
    fields: ["ordering", "max_in_flight", "rate_limit", "retry_schedule"],
    Fields: PaceFields,
  },
  {
    title: "Template",
    summary: "A body of your own, such as a chat message",
    fields: ["template"],
    Fields: TemplateFields,
  },
  { title: "Batches", summary: "Send many events in one request", fields: ["batch"], Fields: BatchFields },
  {
    title: "Request",
    summary: "Body format, signature and your own headers",
    fields: ["format", "payload", "signature_scheme", "headers"],
    Fields: RequestFields,
  },
  {
    title: "Sign-in",
    summary: "OAuth2, a client certificate or a private authority",
    fields: ["auth", "tls"],
    Fields: SignInFields,
  },
  {
    title: "Moving from another sender",
    summary: "Keep an existing secret, signature or header names",
    fields: ["uid", "secret", "first_sequence", "header_prefix", "legacy_signature", "header_names"],
    Fields: MigrationFields,
  },
];
