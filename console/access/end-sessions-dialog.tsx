import { TextInput } from "@mantine/core";
import { useForm } from "@mantine/form";
import { Confirm } from "../data/confirm.js";
import type { Closable } from "../ui/dialog.js";

export function EndSessionsDialog({ org, onClose }: Closable & { org: string }) {
  const form = useForm({ initialValues: { name: "" } });
  const name = form.values.name.trim();
  return (
    <Confirm
      title="Sign a person out"
      submitLabel="End sessions"
      act={(api) => api.forOrg(org).console.endSessionsOf(name)}
      done={`Nobody is signed in as ${name} any more.`}
      onClose={onClose}
    >
      <p>Their console sessions and unused links end at once. Keys that they made stay until you revoke them.</p>
      <TextInput
        label="Name"
        description="Exactly as the audit log shows it."
        required
        data-autofocus
        {...form.getInputProps("name")}
      />
    </Confirm>
  );
}
