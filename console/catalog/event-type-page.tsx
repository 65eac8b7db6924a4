import { Button } from "@mantine/core";
import { BookOpen } from "lucide-react";
import { Link } from "react-router";
import type { CatalogEntry } from "../../src/client/index.js";
import { isReservedType } from "../../src/protocol/patterns.js";
import { usePathPart } from "../data/address-state.js";
import { useCatalog } from "../data/reads.js";
import { useScope } from "../session/scope.js";
import { Json } from "../ui/code.js";
import { Empty } from "../ui/empty.js";
import { formatOptionalJson } from "../ui/json-text.js";
import { Loaded } from "../ui/loaded.js";
import { Opens } from "../ui/opens.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";
import { DeclareTypeDialog } from "./declare-type-dialog.js";

function Declaration({ entry }: { entry: CatalogEntry }) {
  const example = formatOptionalJson(entry.example);
  const schema = formatOptionalJson(entry.schema);
  return (
    <div className="columns">
      <Panel title="Example data">
        {example ? <Json label="example" text={example} /> : <p className="muted">No example is declared.</p>}
      </Panel>
      <Panel title="Schema">
        {schema && <Json label="schema" text={schema} />}
        <p className="muted">
          {schema
            ? "An event that does not fit it is refused at publish."
            : "None is declared, so any data is accepted."}
        </p>
      </Panel>
    </div>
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
        <Opens dialog={(onClose) => <DeclareTypeDialog entry={entry} onClose={onClose} />}>Edit</Opens>
      )}
    </>
  );
  const unknown = (
    <Empty icon={BookOpen} title="This type is not in the catalog">
      It appears once it is declared or first published.
    </Empty>
  );
  return (
    <Page title={name} lead={entry?.description} back={{ to: to("/catalog"), label: "Catalog" }} actions={actions}>
      <Loaded query={catalog}>{() => (entry ? <Declaration entry={entry} /> : unknown)}</Loaded>
    </Page>
  );
}
