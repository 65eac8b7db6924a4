import { Checkbox, NativeSelect, TextInput } from "@mantine/core";
import { useForm } from "@mantine/form";
import { useState } from "react";
import { useNavigate } from "react-router";
import { type Client, InturnError, type Org, type Role } from "../../src/client/index.js";
import { ROLE_CHOICES } from "../access/roles.js";
import { Confirm } from "../data/confirm.js";
import { useAction } from "../data/queries.js";
import { type Closable, FormDialog } from "../ui/dialog.js";
import { ShownOnceDialog } from "../ui/shown-once-dialog.js";

/** The call that creates an org would silently rename one that exists. */
async function refuseTakenUid(api: Client, uid: string): Promise<void> {
  const taken = await api.orgs.get(uid).catch((error) => {
    if (!(error instanceof InturnError && error.status === 404)) throw error;
  });
  if (taken) throw new Error(`The org "${taken.name}" already has this uid. Choose another.`);
}

export function OrgDialog({ org, onClose }: Closable & { org?: Org }) {
  const form = useForm({
    initialValues: { uid: org?.uid ?? "", name: org?.name ?? "", allow_private: org?.allow_private ?? false },
  });
  const save = useAction(
    async (api) => {
      const { uid, ...fields } = form.values;
      if (!org) await refuseTakenUid(api, uid.trim());
      return api.orgs.put(uid.trim(), fields);
    },
    { done: "Org saved.", onSuccess: onClose },
  );
  return (
    <FormDialog title={org ? "Edit org" : "Add org"} submitLabel="Save org" action={save} onClose={onClose}>
      <TextInput label="Name" required data-autofocus {...form.getInputProps("name")} />
      <TextInput
        label="Uid"
        description="Your own id for this customer. It cannot be changed later."
        required
        disabled={Boolean(org)}
        {...form.getInputProps("uid")}
      />
      <Checkbox
        label="Allow private addresses"
        description="Its webhooks may reach the networks in INTURN_ALLOW_NETWORKS. Only for orgs that you trust."
        {...form.getInputProps("allow_private", { type: "checkbox" })}
      />
    </FormDialog>
  );
}

export function DeleteOrgDialog({ org, onClose }: Closable & { org: Org }) {
  const [typed, setTyped] = useState("");
  const navigate = useNavigate();
  return (
    <Confirm
      title={`Delete ${org.name}?`}
      submitLabel="Delete org"
      disabled={typed.trim() !== org.uid}
      act={(api) => api.orgs.delete(org.uid)}
      done="Org deleted."
      onDone={() => navigate("/orgs")}
      onClose={onClose}
    >
      <p>Its keys and deliveries end at once, and its webhooks and events are removed. This cannot be undone.</p>
      <TextInput
        label={`Type ${org.uid} to confirm`}
        data-autofocus
        value={typed}
        onChange={(event) => setTyped(event.target.value)}
      />
    </Confirm>
  );
}

export function ConsoleLinkDialog({ org, onClose }: Closable & { org: Org }) {
  const form = useForm({ initialValues: { role: "admin" as Role, name: "" } });
  const { role, name } = form.values;
  const create = useAction((api) => api.forOrg(org.uid).console.createLink({ role, name: name.trim() || undefined }));
  if (create.data) {
    return (
      <ShownOnceDialog title="Link created" label="link" text={create.data.url} onClose={onClose}>
        It signs its holder in to {org.name}. It works once, within ten minutes.
      </ShownOnceDialog>
    );
  }
  return (
    <FormDialog title={`Console link for ${org.name}`} submitLabel="Create link" action={create} onClose={onClose}>
      <NativeSelect
        label="Role"
        data={ROLE_CHOICES.filter((choice) => choice.value !== "operator")}
        data-autofocus
        {...form.getInputProps("role")}
      />
      <TextInput
        label="Who it is for"
        description="The audit log will use this name."
        {...form.getInputProps("name")}
      />
    </FormDialog>
  );
}
