import { Button, Stack } from "@mantine/core";
import { BookOpen } from "lucide-react";
import { Link, useNavigate } from "react-router";
import type { CatalogEntry } from "../../src/client/index.js";
import { isReservedType } from "../../src/protocol/patterns.js";
import { usePathPart } from "../data/address-state.js";
import { Confirm } from "../data/confirm.js";
import { useCatalog } from "../data/reads.js";
import { useScope } from "../session/scope.js";
import { Json } from "../ui/code.js";
import type { Closable } from "../ui/dialog.js";
import { Empty } from "../ui/empty.js";
import { Loaded } from "../ui/loaded.js";
import { Opens } from "../ui/opens.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";
import { Tag } from "../ui/tag.js";
import { EditTypeDialog } from "./declare-type-dialog.js";
import { FieldTable } from "./field-table.js";
import { Markdown } from "./markdown.js";

function Declaration({ entry: { description, schema_text: schema, example_text: example } }: { entry: CatalogEntry }) {
  return (
    <>
      {description && <Markdown>{description}</Markdown>}
      <div className="columns">
        <Panel title="Fields" flush={schema !== null}>
          {schema ? (
            <FieldTable schema={schema} />
          ) : (
            <p className="muted">No schema is declared: data may be anything.</p>
          )}
        </Panel>
        <Stack>
          <Panel title="Example data">
            {example ? <Json label="example" text={example} /> : <p className="muted">No example is declared.</p>}
          </Panel>
          {schema && (
            <Panel title="JSON Schema">
              <Json label="schema" text={schema} />
              <p className="muted">An event that does not fit it is refused at publish.</p>
            </Panel>
          )}
        </Stack>
      </div>
    </>
  );
}

function DeleteTypeDialog({ name, onClose }: Closable & { name: string }) {
  const { to } = useScope();
  const navigate = useNavigate();
  return (
    <Confirm
      title="Delete this type?"
      submitLabel="Delete type"
      act={(api) => api.eventTypes.delete(name)}
      done="Type deleted."
      onDone={() => navigate(to("/catalog"), { replace: true })}
      onClose={onClose}
    >
      <p>
        <code>{name}</code> leaves every org's catalog, with its description and schema. Its events and subscriptions
        remain, and it comes back if it is published again.
      </p>
    </Confirm>
  );
}

export default function EventTypePage() {
  const { can, to } = useScope();
  const name = usePathPart("name");
  const catalog = useCatalog();
  const entry = catalog.data?.find((candidate) => candidate.name === name);
  const actions = entry && (
    <>
      {can("read") && (
        <Button variant="default" component={Link} to={to("/events", { type: name })}>
          See events
        </Button>
      )}
      {can("declareTypes") && !isReservedType(name) && (
        <>
          <Opens dialog={(onClose) => <EditTypeDialog name={name} onClose={onClose} />}>Edit</Opens>
          <Opens dialog={(onClose) => <DeleteTypeDialog name={name} onClose={onClose} />}>Delete</Opens>
        </>
      )}
    </>
  );
  const unknown = (
    <Empty icon={BookOpen} title="This type is not in the catalog">
      It appears once it is declared or first published.
    </Empty>
  );
  const badge = entry?.deprecated && <Tag tone="warn">Deprecated</Tag>;
  return (
    <Page title={name} badge={badge} back={{ to: to("/catalog"), label: "Catalog" }} actions={actions}>
      <Loaded query={catalog}>{() => (entry ? <Declaration entry={entry} /> : unknown)}</Loaded>
    </Page>
  );
}
