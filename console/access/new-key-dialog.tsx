import { Checkbox, NativeSelect, Stack, TextInput } from "@mantine/core";
import { useForm } from "@mantine/form";
import type { Role, Scope } from "../../src/client/index.js";
import { SCOPES_OF_ROLE } from "../../src/protocol/access.js";
import { useAction } from "../data/queries.js";
import { useScope } from "../session/scope.js";
import { type Closable, FormDialog } from "../ui/dialog.js";
import { fromLocalInput } from "../ui/format.js";
import { ShownOnceDialog } from "../ui/shown-once-dialog.js";
import { ROLE_CHOICES, SCOPE_DESCRIPTIONS } from "./roles.js";

export function NewKeyDialog({ onClose }: Closable) {
  const { caller, org } = useScope();
  const roles = ROLE_CHOICES.filter(({ value }) => (value === "operator" ? caller.role === "operator" : org));
  const form = useForm({
    initialValues: { name: "", role: (org ? "admin" : "operator") as Role, scopes: [] as Scope[], expires_at: "" },
  });
  const { name, role, expires_at } = form.values;
  const offered = SCOPES_OF_ROLE[role].filter((scope) => caller.scopes.includes(scope));
  const scopes = offered.filter((scope) => form.values.scopes.includes(scope));
  const create = useAction((api) =>
    (org && role !== "operator" ? api.forOrg(org) : api).keys.create({
      name: name.trim(),
      role,
      scopes,
      expires_at: fromLocalInput(expires_at),
    }),
  );

  if (create.data) {
    return (
      <ShownOnceDialog title="Key created" label="key" text={create.data.key} onClose={onClose}>
        Copy it now, and keep it secret. It is not shown again.
      </ShownOnceDialog>
    );
  }
  return (
    <FormDialog
      title="Create an API key"
      submitLabel="Create key"
      disabled={scopes.length === 0}
      action={create}
      onClose={onClose}
    >
      <TextInput label="Name" placeholder="What will use it" required data-autofocus {...form.getInputProps("name")} />
      <NativeSelect
        label="Role"
        description={!org && "For a key that reaches one org only, switch to that org first."}
        data={roles}
        {...form.getInputProps("role")}
      />
      <Checkbox.Group label="Scopes" required {...form.getInputProps("scopes")}>
        <Stack gap="xs" mt={6}>
          {offered.map((scope) => (
            <Checkbox key={scope} value={scope} label={<code>{scope}</code>} description={SCOPE_DESCRIPTIONS[scope]} />
          ))}
        </Stack>
      </Checkbox.Group>
      <TextInput
        type="datetime-local"
        label="Expires"
        description="Leave it empty for a key that lasts as long as it may."
        {...form.getInputProps("expires_at")}
      />
    </FormDialog>
  );
}
