import { Checkbox, Input, NativeSelect, Stack, TextInput } from "@mantine/core";
import { useScope } from "../../session/scope.js";
import { CodeInput } from "../../ui/code-input.js";
import { SecretInput } from "../../ui/secret-input.js";
import { DESTINATION_CHOICES } from "./choices.js";
import type { FieldsProps } from "./values.js";

const SECRET_NOTE = "Encrypted, and not shown again.";

function OAuth2Fields({ form }: FieldsProps) {
  return (
    <Stack gap="xs" my="xs">
      <TextInput
        label="Token endpoint"
        placeholder="https://login.example.com/oauth/token"
        inputMode="url"
        {...form.getInputProps("auth.token_url")}
      />
      <div className="columns fields">
        <TextInput label="Client id" description="As registered there." {...form.getInputProps("auth.client_id")} />
        <SecretInput label="Client secret" description={SECRET_NOTE} {...form.getInputProps("auth.client_secret")} />
        <TextInput label="Scope" placeholder="None" {...form.getInputProps("auth.scope")} />
        <TextInput label="Audience" placeholder="None" {...form.getInputProps("auth.audience")} />
      </div>
    </Stack>
  );
}

export function SignInFields({ form }: FieldsProps) {
  return (
    <>
      {form.values.destination.type === "http" && (
        <Input.Wrapper error={form.errors.auth}>
          <Checkbox
            label="Sign in with OAuth2 client credentials"
            description="A bearer token is fetched, renewed as needed, and sent with each request."
            {...form.getInputProps("uses_oauth2", { type: "checkbox" })}
          />
          {form.values.uses_oauth2 && <OAuth2Fields form={form} />}
        </Input.Wrapper>
      )}
      <Input.Wrapper error={form.errors.tls}>
        <Stack gap="xs" mb="xs">
          <CodeInput
            label="Client certificate"
            description="In PEM, for a receiver that asks for one. Add any intermediate certificates after it."
            rows={3}
            {...form.getInputProps("tls.cert")}
          />
          <SecretInput
            label="Private key"
            description={`Paste its PEM. ${SECRET_NOTE}`}
            {...form.getInputProps("tls.key")}
          />
          <CodeInput
            label="Certificate authority"
            description="In PEM, if the receiver's certificate is from a private one."
            rows={3}
            {...form.getInputProps("tls.ca")}
          />
        </Stack>
      </Input.Wrapper>
    </>
  );
}

/** Shown only where there is a choice. */
export function DestinationFields({ form }: FieldsProps) {
  const types = [...new Set([form.getInitialValues().destination.type, ...useScope().caller.destinations])];
  const { type } = form.values.destination;
  if (types.length === 1 && type === "http") return null;
  return (
    <Input.Wrapper error={form.errors.destination}>
      <Stack gap="xs" mb={form.errors.destination ? "xs" : 0}>
        <NativeSelect
          label="Deliver to"
          data={types.map((value) => ({ value, label: DESTINATION_CHOICES[value].label }))}
          {...form.getInputProps("destination.type")}
        />
        {type === "sqs" && (
          <div className="columns fields thirds">
            <TextInput label="Region" placeholder="eu-west-1" {...form.getInputProps("destination.region")} />
            <TextInput label="Access key id" autoComplete="off" {...form.getInputProps("destination.access_key_id")} />
            <SecretInput label="Secret access key" {...form.getInputProps("destination.secret_access_key")} />
          </div>
        )}
        {type === "amqp" && (
          <div className="columns fields">
            <TextInput
              label="Exchange"
              placeholder="The default exchange"
              {...form.getInputProps("destination.exchange")}
            />
            <TextInput
              label="Routing key"
              placeholder="The event's type"
              {...form.getInputProps("destination.routing_key")}
            />
          </div>
        )}
      </Stack>
    </Input.Wrapper>
  );
}
