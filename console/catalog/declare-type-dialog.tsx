import { Checkbox, Textarea, TextInput } from "@mantine/core";
import { useForm } from "@mantine/form";
import { type CatalogEntry, jsonText } from "../../src/client/index.js";
import { indentJson } from "../../src/protocol/raw-json.js";
import { useAction } from "../data/queries.js";
import { useCatalog } from "../data/reads.js";
import { CodeInput } from "../ui/code-input.js";
import { type Closable, Dialog, FormDialog } from "../ui/dialog.js";
import { optionalJsonError } from "../ui/json-text.js";
import { Loaded } from "../ui/loaded.js";

const asWritten = (text: string) => (text.trim() ? jsonText(text) : null);

export function DeclareTypeDialog({ entry, onClose }: Closable & { entry?: CatalogEntry }) {
  const catalog = useCatalog().data ?? [];
  const form = useForm({
    initialValues: {
      name: entry?.name ?? "",
      description: entry?.description ?? "",
      deprecated: entry?.deprecated ?? false,
      schema: indentJson(entry?.schema_text ?? ""),
      example: indentJson(entry?.example_text ?? ""),
    },
    validate: {
      name: (name) =>
        !entry && catalog.some((known) => known.name === name.trim())
          ? "This type is in the catalog already. Open it there to edit it."
          : null,
      schema: optionalJsonError,
      example: optionalJsonError,
    },
  });
  const { name, description, deprecated, schema, example } = form.values;
  const save = useAction(
    (api) =>
      api.eventTypes.declare(name.trim(), {
        description: description.trim() || null,
        deprecated,
        schema: asWritten(schema),
        example: asWritten(example),
      }),
    { done: "Type saved.", onSuccess: onClose },
  );
  return (
    <FormDialog
      title={entry ? `Edit ${entry.name}` : "Declare an event type"}
      submitLabel="Save type"
      wide
      action={save}
      validate={form.validate}
      onClose={onClose}
    >
      {!entry && (
        <TextInput label="Name" placeholder="invoice.paid" required data-autofocus {...form.getInputProps("name")} />
      )}
      <Textarea
        label="Description"
        description="Markdown. Every org sees declared types."
        rows={3}
        {...form.getInputProps("description")}
      />
      <CodeInput
        label="Schema"
        description="JSON Schema for the event's data. From now on, an event that does not fit is refused."
        rows={8}
        {...form.getInputProps("schema")}
      />
      <CodeInput label="Example data" description="Test sends start from it." {...form.getInputProps("example")} />
      <Checkbox
        label="Deprecated"
        description="It is still delivered, but not offered for new subscriptions."
        {...form.getInputProps("deprecated", { type: "checkbox" })}
      />
    </FormDialog>
  );
}

/** Saving replaces the whole declaration, so the form starts from what is stored now. */
export function EditTypeDialog({ name, onClose }: Closable & { name: string }) {
  const catalog = useCatalog({ fresh: true });
  const entry = catalog.data?.find((candidate) => candidate.name === name);
  if (entry) return <DeclareTypeDialog entry={entry} onClose={onClose} />;
  return (
    <Dialog title={`Edit ${name}`} wide onClose={onClose}>
      <Loaded query={catalog}>{() => <p>This type is no longer in the catalog.</p>}</Loaded>
    </Dialog>
  );
}
