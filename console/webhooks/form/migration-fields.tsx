import { Input, NativeSelect, TextInput } from "@mantine/core";
import { DEFAULT_HEADER_PREFIX, HMAC_ALGORITHMS } from "../../../src/protocol/wire-settings.js";
import { LEGACY_CHOICES } from "./choices.js";
import type { FieldsProps } from "./values.js";

const NAMED_HEADERS = { id: "Event id header", type: "Event type header", timestamp: "Timestamp header" };

const KEY_CHOICES = [
  { value: "string", label: "The secret as it is written" },
  { value: "decoded", label: "The secret decoded from base64" },
];

function SchemeFields({ form }: FieldsProps) {
  return (
    <div className="columns fields">
      <TextInput label="Header" placeholder="X-Hub-Signature-256" {...form.getInputProps("legacy_signature.header")} />
      <NativeSelect label="Encoding" data={["hex", "base64"]} {...form.getInputProps("legacy_signature.encoding")} />
      <NativeSelect label="Hash" data={[...HMAC_ALGORITHMS]} {...form.getInputProps("legacy_signature.algorithm")} />
      <NativeSelect label="Keyed with" data={KEY_CHOICES} {...form.getInputProps("legacy_signature.key")} />
      <TextInput
        label="What is signed"
        description="From {body}, {id} and {timestamp}."
        {...form.getInputProps("legacy_signature.signed")}
      />
      <TextInput
        label="The header's value"
        description="From {digest}, {id} and {timestamp}."
        {...form.getInputProps("legacy_signature.value")}
      />
    </div>
  );
}

export function MigrationFields({ form, creating }: FieldsProps) {
  return (
    <>
      <div className="columns fields">
        <TextInput label="Uid" description="Your own name for this webhook." {...form.getInputProps("uid")} />
        <TextInput
          label="Header prefix"
          description="Begins the names of the format's headers."
          placeholder={DEFAULT_HEADER_PREFIX[form.values.format]}
          {...form.getInputProps("header_prefix")}
        />
        {creating && (
          <>
            <TextInput
              label="Existing secret"
              description="Leave it empty to have one made."
              autoComplete="off"
              {...form.getInputProps("secret")}
            />
            <TextInput
              inputMode="decimal"
              label="First sequence number"
              description="To count on from the earlier sender."
              placeholder="1"
              {...form.getInputProps("first_sequence")}
            />
          </>
        )}
      </div>
      <NativeSelect
        label="Second signature"
        description="An HMAC header beside webhook-signature, for receivers that check only that."
        data={LEGACY_CHOICES}
        {...form.getInputProps("legacy_mode")}
        error={form.errors.legacy_signature}
      />
      {form.values.legacy_mode === "custom" && <SchemeFields form={form} />}
      <div className="columns fields thirds">
        {Object.entries(NAMED_HEADERS).map(([name, label]) => (
          <TextInput
            key={name}
            label={label}
            placeholder="The format's own"
            {...form.getInputProps(`header_names.${name}`)}
          />
        ))}
      </div>
      {form.errors.header_names && <Input.Error role="alert">{form.errors.header_names}</Input.Error>}
    </>
  );
}
