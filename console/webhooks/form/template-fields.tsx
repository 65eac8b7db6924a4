import { Button, Group, NativeSelect } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { useState } from "react";
import { FORM_TYPE } from "../../../src/protocol/template.js";
import { TEMPLATE_STARTERS } from "../../../src/protocol/template-starters.js";
import { useRead } from "../../data/queries.js";
import { Callout } from "../../ui/callout.js";
import { Code, Json } from "../../ui/code.js";
import { CodeInput } from "../../ui/code-input.js";
import { Loaded } from "../../ui/loaded.js";
import { Prose } from "../../ui/prose.js";
import { type FieldsProps, toTemplate } from "./values.js";

const RECENT_EVENTS = 10;
const TYPING_PAUSE_MS = 400;
const CONTENT_TYPES = ["application/json", FORM_TYPE];

/** Shows what the template makes of one of the org's latest events, among those that the webhook would get. */
function Preview({ form }: FieldsProps) {
  const [settled] = useDebouncedValue(
    JSON.stringify([toTemplate(form.values.template), form.values.events]),
    TYPING_PAUSE_MS,
  );
  const [template, patterns]: [ReturnType<typeof toTemplate>, string[]] = JSON.parse(settled);
  const [chosen, setChosen] = useState<string>();
  const recent = useRead(["recent-events", patterns], (api) =>
    api.events.list({ type: patterns.length > 0 ? patterns : undefined, order: "desc", limit: RECENT_EVENTS }),
  );
  const events = recent.data?.data ?? [];
  const event_id = (events.find(({ id }) => id === chosen) ?? events[0])?.id;
  const preview = useRead(
    ["template-preview", template, event_id],
    async (api) => template && api.webhooks.previewTemplate({ template, event_id }),
    { enabled: !recent.isPending },
  );
  return (
    <>
      <NativeSelect
        label="Preview with"
        data={
          events.length > 0
            ? events.map(({ id, type, created_at }) => ({ value: id, label: `${type}, ${created_at.slice(0, 19)}Z` }))
            : ["An empty test event, since there is no recent one"]
        }
        value={event_id}
        onChange={(change) => setChosen(change.target.value)}
      />
      <Loaded query={preview}>
        {(shown) =>
          shown?.error ? (
            <Callout role="status" tone="bad" title="This event's attempts would fail">
              <p>
                <Prose>{shown.error}</Prose>
              </p>
            </Callout>
          ) : shown?.content_type.startsWith(FORM_TYPE) ? (
            <Code label="preview" text={shown.body ?? ""} />
          ) : (
            <Json label="preview" text={shown?.body ?? ""} />
          )
        }
      </Loaded>
    </>
  );
}

export function TemplateFields({ form }: FieldsProps) {
  const { body, content_type } = form.values.template;
  // A starting point never replaces what was typed.
  const isOwn = body.trim() !== "" && !Object.values(TEMPLATE_STARTERS).includes(body);
  return (
    <>
      {!isOwn && (
        <Group gap="xs" role="group" aria-label="Starting points">
          <span className="muted small">Start from</span>
          {Object.entries(TEMPLATE_STARTERS).map(([service, starter]) => (
            <Button
              key={service}
              variant="default"
              size="xs"
              onClick={() => form.setFieldValue("template", { body: starter, content_type: "application/json" })}
            >
              {service}
            </Button>
          ))}
        </Group>
      )}
      <CodeInput
        label="Body template"
        description="Liquid, over id, type, created_at, object and data. Text is escaped for you; | json writes a whole value. Leave it empty for the usual body."
        placeholder={'{"text": "Paid: {{ data.total }}", "order": {{ data | json }}}'}
        rows={12}
        {...form.getInputProps("template.body")}
        error={form.errors.template}
      />
      <NativeSelect
        label="Content type"
        data={[...new Set([...CONTENT_TYPES, content_type])]}
        {...form.getInputProps("template.content_type")}
      />
      {body.trim() && <Preview form={form} />}
    </>
  );
}
