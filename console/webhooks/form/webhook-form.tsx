import { Accordion, Button, Group, Stack, TextInput } from "@mantine/core";
import { useForm } from "@mantine/form";
import { useEffect, useRef, useState } from "react";
import { useNavigate } from "react-router";
import type { Client, Webhook } from "../../../src/client/index.js";
import { useAction } from "../../data/queries.js";
import { useScope } from "../../session/scope.js";
import { Failure } from "../../ui/failure.js";
import { optionalJsonError, roundedNumberError } from "../../ui/json-text.js";
import { optionalNumberError } from "../../ui/number-text.js";
import { Panel } from "../../ui/panel.js";
import { Prose } from "../../ui/prose.js";
import { SubmitButton } from "../../ui/submit-button.js";
import { explain, faultyField } from "../../ui/wording.js";
import { DESTINATION_CHOICES } from "./choices.js";
import { DestinationFields } from "./connection-fields.js";
import { EventPicker } from "./event-picker.js";
import { SECTIONS } from "./sections.js";
import { toValues, type Values } from "./values.js";

interface WebhookFormProps<Saved> {
  webhook?: Webhook;
  save: (api: Client, values: Values, initial: Values) => Promise<Saved>;
  onSaved: (saved: Saved) => void;
  cancelTo: string;
}

function repeatedHeaderError(headers: Values["headers"]): string | null {
  const names = headers.map((row) => row.name.trim().toLowerCase()).filter(Boolean);
  return new Set(names).size < names.length ? "Each header may be named once." : null;
}

export function WebhookForm<Saved>({ webhook, save, onSaved, cancelTo }: WebhookFormProps<Saved>) {
  const defaults = useScope().caller.webhook_defaults;
  const [initial] = useState(() => toValues(webhook ?? defaults));
  const [openSections, setOpenSections] = useState<string[]>([]);
  const [refusals, setRefusals] = useState(0);
  const navigate = useNavigate();
  const element = useRef<HTMLFormElement>(null);
  const form = useForm({
    initialValues: initial,
    validate: (values) => ({
      events: values.events.length === 0 ? "Choose at least one event type." : null,
      filter: optionalJsonError(values.filter) ?? roundedNumberError(values.filter),
      headers: repeatedHeaderError(values.headers),
      max_in_flight: optionalNumberError(values.max_in_flight),
      batch: optionalNumberError(values.batch.max_events) ?? optionalNumberError(values.batch.max_bytes),
      rate_limit: optionalNumberError(values.rate_limit),
      first_sequence: optionalNumberError(values.first_sequence),
    }),
  });

  function reveal(field: string) {
    const section = SECTIONS.find(({ fields }) => fields.includes(field));
    if (section) setOpenSections((open) => [...new Set([...open, section.title])]);
    setRefusals((count) => count + 1);
  }

  useEffect(() => {
    if (refusals === 0) return;
    const faulty = element.current?.querySelector(".mantine-InputWrapper-error")?.closest(".mantine-InputWrapper-root");
    faulty?.querySelector<HTMLElement>("input:enabled, select, textarea")?.focus();
  }, [refusals]);

  // An emptied field means the default, and this one has no `null` to ask for it with.
  const max_in_flight = form.values.max_in_flight.trim() || String(defaults.max_in_flight);
  const action = useAction((api) => save(api, { ...form.values, max_in_flight }, initial), {
    onSuccess: onSaved,
    onError(error) {
      const field = fieldOf(error);
      if (!field) return;
      form.setFieldError(field, <Prose>{explain(error, element.current)}</Prose>);
      reveal(field);
    },
  });
  const submit = form.onSubmit(
    () => (action.isPending ? undefined : action.mutate()),
    (errors) => Object.keys(errors).forEach(reveal),
  );

  return (
    <form ref={element} onSubmit={submit}>
      <Stack maw="46rem">
        <Panel title="Endpoint">
          <DestinationFields form={form} />
          <TextInput
            label="URL"
            description={DESTINATION_CHOICES[form.values.destination.type].about}
            placeholder={DESTINATION_CHOICES[form.values.destination.type].url}
            inputMode="url"
            required
            {...form.getInputProps("url")}
          />
          <TextInput label="Description" maxLength={1024} {...form.getInputProps("description")} />
        </Panel>
        <Panel title="Events">
          <EventPicker form={form} />
        </Panel>
        <Panel flush>
          <Accordion
            multiple
            order={2}
            keepMountedMode="display-none"
            value={openSections}
            onChange={setOpenSections}
            transitionDuration={0}
          >
            {SECTIONS.map(({ title, summary, Fields }) => (
              <Accordion.Item key={title} value={title}>
                <Accordion.Control>
                  <strong>{title}</strong>
                  <span className="clip muted small">{summary}</span>
                </Accordion.Control>
                <Accordion.Panel>
                  <Stack>
                    <Fields form={form} creating={!webhook} />
                  </Stack>
                </Accordion.Panel>
              </Accordion.Item>
            ))}
          </Accordion>
        </Panel>
        {!fieldOf(action.error) && <Failure error={action.error} />}
        <Group gap="xs" className="form-buttons">
          <SubmitButton loading={action.isPending}>{webhook ? "Save changes" : "Create webhook"}</SubmitButton>
          <Button variant="default" disabled={action.isPending} onClick={() => navigate(cancelTo)}>
            Cancel
          </Button>
        </Group>
      </Stack>
    </form>
  );
}

/** The form's field that the server found fault with, if it named one. */
function fieldOf(error: Error | null): string | undefined {
  const field = faultyField(error)?.split(/[.[]/)[0];
  return ["url", "destination", "description", "events", ...SECTIONS.flatMap(({ fields }) => fields)].find(
    (name) => name === field,
  );
}
