import { Checkbox, NativeSelect, TextInput } from "@mantine/core";
import { useForm } from "@mantine/form";
import { useRef, useState } from "react";
import { useNavigate } from "react-router";
import { type Client, InturnError, type Org, type Role } from "../../src/client/index.js";
import { ROLE_CHOICES } from "../access/roles.js";
import { Confirm } from "../data/confirm.js";
import { useAction, useRead } from "../data/queries.js";
import { useScope } from "../session/scope.js";
import { type Closable, Dialog, FormDialog } from "../ui/dialog.js";
import { Loaded } from "../ui/loaded.js";
import { ShownOnceDialog } from "../ui/shown-once-dialog.js";

/** The call that creates an org would silently rename one that exists. */
async function refuseTakenUid(api: Client, uid: string): Promise<void> {
  const taken = await api.orgs.get(uid).catch((error) => {
    if (!(error instanceof InturnError && error.status === 404)) throw error;
  });
  if (taken) throw new Error(`The org "${taken.name}" already has this uid. Choose another.`);
}

export function EditOrgDialog({ uid, onClose }: Closable & { uid: string }) {
  const query = useRead(["org", uid], (api) => api.orgs.get(uid), { fresh: true });
  if (query.data) return <OrgDialog org={query.data} onClose={onClose} />;
  return (
    <Dialog title="Edit org" onClose={onClose}>
      <Loaded query={query}>{() => null}</Loaded>
    </Dialog>
  );
}

export function OrgDialog({ org, onClose }: Closable & { org?: Org }) {
  const form = useForm({
    initialValues: { uid: org?.uid ?? "", name: org?.name ?? "", allow_private: org?.allow_private ?? false },
  });
  // Once a request may have created the org, its uid is this form's own.
  const claimedUid = useRef(org?.uid);
  const save = useAction(
    async (api) => {
      const { name, allow_private } = form.values;
      const uid = form.values.uid.trim();
      if (uid !== claimedUid.current) await refuseTakenUid(api, uid);
      claimedUid.current = uid;
      // Only what was changed, since someone else may have changed the rest.
      const sends = (field: string) => !org || form.isDirty(field);
      return api.orgs.put(uid, {
        ...(sends("name") && { name: name.trim() }),
        ...(sends("allow_private") && { allow_private }),
      });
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
  const form = useForm({ initialValues: { role: "admin" as Role, name: "", allow_keys: false } });
  const { role, name } = form.values;
  const offersKeys = useScope().caller.allow_keys && role === "admin";
  const allow_keys = offersKeys && form.values.allow_keys;
  const create = useAction((api) =>
    api.forOrg(org.uid).console.createLink({ role, name: name.trim() || undefined, allow_keys }),
  );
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
      {offersKeys && (
        <Checkbox
          label="Let them create API keys"
          description="A key goes on working after their session has ended."
          {...form.getInputProps("allow_keys", { type: "checkbox" })}
        />
      )}
    </FormDialog>
  );
}
