import { Group, Stack } from "@mantine/core";
import { Code, Json } from "../ui/code.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";
import { Prose } from "../ui/prose.js";
import { Tag, type Tone } from "../ui/tag.js";
import { KEY_VARIABLE, WHERE_KEYS_COME_FROM } from "./audience.js";
import { type Entry, schemaOf } from "./document.js";
import { type Field, Fields, fieldsOf } from "./fields.js";
import { curlCommand, sample } from "./samples.js";

const PLACES = { path: "Path", query: "Query", header: "Headers" };
const METHOD_TONES: Record<string, Tone> = { GET: "info", POST: "good", DELETE: "bad" };

export function Route({ entry }: { entry: Entry }) {
  return (
    <Group gap="xs" wrap="nowrap" align="baseline">
      <Tag tone={METHOD_TONES[entry.method] ?? "warn"}>{entry.method}</Tag>
      <code className="grow">{entry.path ?? "the webhook's URL"}</code>
    </Group>
  );
}

export function Paragraphs({ text = "" }: { text: string | undefined }) {
  return text
    .split(/\n\s*\n/)
    .filter(Boolean)
    .map((paragraph) => (
      <p key={paragraph} className="paragraph">
        <Prose>{paragraph}</Prose>
      </p>
    ));
}

function FieldPanel({ title, fields, marksRequired }: { title: string; fields: Field[]; marksRequired?: boolean }) {
  if (fields.length === 0) return null;
  return (
    <Panel title={title} flush>
      <Fields fields={fields} marksRequired={marksRequired} />
    </Panel>
  );
}

function Command({ entry }: { entry: Entry }) {
  const command = curlCommand(entry, new URL(".", location.href).href, KEY_VARIABLE);
  const variables = [...new Set(command.match(/(?<=\$)[A-Z_]+/g))].map((name) => `\`${name}\``);
  return (
    <>
      <Code source label="command" text={command} />
      <p className="muted small">
        <Prose>{`Set ${variables.join(", ")} in your shell first. No key yet? ${WHERE_KEYS_COME_FROM}`}</Prose>
      </p>
    </>
  );
}

export function OperationPage({ entry }: { entry: Entry }) {
  const responses = Object.entries(entry.responses ?? {});
  const body = schemaOf(entry.requestBody);
  const answer = schemaOf(responses.find(([status]) => status.startsWith("2"))?.[1]);
  const parametersIn = (place: string) =>
    (entry.parameters ?? [])
      .filter((parameter) => parameter.in === place)
      .map(({ name, required, description, schema }) => ({ name, required, schema: { description, ...schema } }));
  return (
    <Page title={entry.summary ?? entry.slug}>
      <Route entry={entry} />
      <Paragraphs text={entry.description} />
      <div className="columns">
        <Stack miw={0}>
          {Object.entries(PLACES).map(([place, title]) => (
            <FieldPanel key={place} title={title} fields={parametersIn(place)} />
          ))}
          <FieldPanel title="Body" fields={fieldsOf(body, true)} />
          <FieldPanel title="Answer" fields={fieldsOf(answer, false)} marksRequired={false} />
        </Stack>
        <Stack miw={0}>
          <Panel title="Request">
            {entry.path && <Command entry={entry} />}
            {!entry.path && body && <Json label="body" text={JSON.stringify(sample(body, false))} />}
          </Panel>
          {answer && (
            <Panel title="Shape of the answer">
              <Json label="answer" text={JSON.stringify(sample(answer, false))} />
            </Panel>
          )}
          <Panel title="Statuses" flush>
            <ul className="list">
              {responses.map(([status, { description = "" }]) => (
                <Group key={status} component="li" gap="xs" wrap="nowrap" align="baseline">
                  <Tag tone={status.startsWith("2") ? "good" : "plain"}>{status === "default" ? "Other" : status}</Tag>
                  <p className="small">
                    <Prose>{description}</Prose>
                  </p>
                </Group>
              ))}
            </ul>
          </Panel>
        </Stack>
      </div>
    </Page>
  );
}
