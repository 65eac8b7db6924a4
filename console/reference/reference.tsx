import { Button, Group, Stack, Text, TextInput } from "@mantine/core";
import { Search } from "lucide-react";
import { useMemo, useState } from "react";
import { Link, NavLink, useLocation } from "react-router";
import { DocsLink } from "../ui/brand.js";
import { Frame } from "../ui/frame.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";
import { SchemeSwitch } from "../ui/scheme-switch.js";
import { DOCUMENT_URL } from "./audience.js";
import { Conventions } from "./conventions.js";
import { type ApiDocument, type Entry, listEntries, schemaOf } from "./document.js";
import { Fields, fieldsOf } from "./fields.js";
import { OperationPage, Paragraphs, Route } from "./operation-page.js";

function byGroup(entries: Entry[]): [string, Entry[]][] {
  const groups = new Set(entries.map((entry) => entry.group));
  return [...groups].map((group) => [group, entries.filter((entry) => entry.group === group)]);
}

function Contents({ entries }: { entries: Entry[] }) {
  const [search, setSearch] = useState("");
  // The whole of an operation is searched, with the names and descriptions of its fields.
  const texts = useMemo(() => entries.map((entry) => JSON.stringify(entry).toLowerCase()), [entries]);
  const words = search.toLowerCase().split(/\s+/);
  const matches = entries.filter((_, at) => words.every((word) => texts[at]?.includes(word)));
  return (
    <Stack component="nav" aria-label="Operations" gap={2} className="small">
      <TextInput
        aria-label="Find an operation"
        placeholder="Find an operation"
        leftSection={<Search size={14} />}
        mb="xs"
        value={search}
        onChange={(event) => setSearch(event.target.value)}
      />
      <NavLink className="nav-link" to="/" end>
        Introduction
      </NavLink>
      {byGroup(matches).map(([group, members]) => (
        <div key={group}>
          <Text fw={650} px={10} mt="md" mb={2}>
            {group}
          </Text>
          {members.map(({ slug, summary }) => (
            <NavLink key={slug} className="nav-link minor" to={`/${slug}`}>
              {summary}
            </NavLink>
          ))}
        </div>
      ))}
      {matches.length === 0 && (
        <Text px={10} mt="md" c="dimmed">
          Nothing matches.
        </Text>
      )}
      <DocsLink />
      <SchemeSwitch />
    </Stack>
  );
}

function Introduction({ info, entries }: { info: ApiDocument["info"]; entries: Entry[] }) {
  const problem = entries
    .flatMap((entry) => Object.values(entry.responses ?? {}))
    .find((response) => response.content?.["application/problem+json"]);
  const actions = (
    <>
      <Button variant="default" component="a" href={DOCUMENT_URL}>
        openapi.json
      </Button>
      <Button variant="default" component="a" href="./">
        Console
      </Button>
    </>
  );
  return (
    <Page title="API reference" lead={`Version ${info.version}`} actions={actions}>
      <Paragraphs text={info.description} />
      <Conventions />
      {byGroup(entries).map(([group, members]) => (
        <Panel key={group} title={group} flush>
          <ul className="list">
            {members.map((entry) => (
              <Group key={entry.slug} component="li" className="columns" display="grid" gap={4}>
                <Link className="row-link" to={`/${entry.slug}`}>
                  {entry.summary}
                </Link>
                <Route entry={entry} />
              </Group>
            ))}
          </ul>
        </Panel>
      ))}
      <Panel title="The body of an error" flush>
        <Fields fields={fieldsOf(schemaOf(problem), false)} />
      </Panel>
    </Page>
  );
}

export function Reference({ api }: { api: ApiDocument }) {
  const entries = listEntries(api);
  const { pathname } = useLocation();
  const entry = entries.find(({ slug }) => `/${slug}` === pathname);
  return (
    <Frame sidebar={<Contents entries={entries} />} caption="API reference">
      {entry ? <OperationPage key={entry.slug} entry={entry} /> : <Introduction info={api.info} entries={entries} />}
    </Frame>
  );
}
