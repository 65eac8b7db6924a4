import { Autocomplete } from "@mantine/core";
import { useForm } from "@mantine/form";
import { jsonText, type TestResult, type Webhook } from "../../src/client/index.js";
import { matchesAnyPattern } from "../../src/protocol/patterns.js";
import { indentJson } from "../../src/protocol/raw-json.js";
import { useAction } from "../data/queries.js";
import { useCatalog } from "../data/reads.js";
import { advise, summarize } from "../deliveries/answers.js";
import { ResponseBody } from "../deliveries/delivery-parts.js";
import { Callout } from "../ui/callout.js";
import { CodeInput } from "../ui/code-input.js";
import { type Closable, FormDialog } from "../ui/dialog.js";
import { formatLatency } from "../ui/format.js";
import { optionalJsonError } from "../ui/json-text.js";

function TestAnswer({ result }: { result: TestResult }) {
  return (
    <Callout role="status" tone={result.ok ? "good" : "bad"} title={result.ok ? "The test arrived" : "The test failed"}>
      <p>
        <strong>{summarize(result)}</strong> <span className="muted">· {formatLatency(result.duration_ms)}</span>
      </p>
      <ResponseBody answer={result} />
      {!result.ok && <p>{advise(result)}</p>}
    </Callout>
  );
}

export function TestDialog({ webhook, onClose }: Closable & { webhook: Webhook }) {
  const subscribed = useCatalog().data?.filter((entry) => matchesAnyPattern(webhook.events, entry.name)) ?? [];
  const form = useForm({ initialValues: { type: "", data: "" }, validate: { data: optionalJsonError } });
  const { type, data } = form.values;
  const send = useAction((api) =>
    api.webhooks.test(webhook.id, { type: type.trim() || undefined, data: data.trim() ? jsonText(data) : undefined }),
  );
  const fillExample = (name: string) => {
    const example = subscribed.find((entry) => entry.name === name)?.example_text;
    if (example) form.setFieldValue("data", indentJson(example));
  };
  return (
    <FormDialog
      title="Send a test event"
      submitLabel={send.data ? "Send again" : "Send"}
      cancelLabel={send.data && "Done"}
      wide
      action={send}
      validate={form.validate}
      onClose={onClose}
    >
      <p className="muted">It is signed like any other, marked as a test, and sent at once, outside the queue.</p>
      {webhook.format !== "compact" && (
        <Autocomplete
          label="Event type"
          placeholder="webhook.test"
          data={subscribed.map((entry) => entry.name)}
          limit={20}
          onOptionSubmit={fillExample}
          {...form.getInputProps("type")}
        />
      )}
      <CodeInput label="Data" placeholder="{}" {...form.getInputProps("data")} />
      {send.data && <TestAnswer result={send.data} />}
    </FormDialog>
  );
}
