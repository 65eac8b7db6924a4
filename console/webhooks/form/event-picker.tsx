import { ActionIcon, Checkbox, Group, TagsInput } from "@mantine/core";
import { ChevronDown, ChevronRight } from "lucide-react";
import { useMemo, useState } from "react";
import { MarkdownSummary } from "../../catalog/markdown.js";
import { useCatalog } from "../../data/reads.js";
import { Loaded } from "../../ui/loaded.js";
import { Tag } from "../../ui/tag.js";
import { covers, type TypeNode, typeTree } from "./type-tree.js";
import type { FieldsProps } from "./values.js";

/** A larger catalog starts with its groups folded. */
const SMALL_CATALOG = 12;

const ROOT_LABELS = new Map([
  ["*", "All events"],
  ["webhook.*", "Notices about webhooks"],
]);

interface BranchProps {
  node: TypeNode;
  chosen: string[];
  unfolded: boolean;
  onChange: (patterns: string[]) => void;
}

function Branch({ node, ...shared }: BranchProps) {
  const { chosen, onChange } = shared;
  const { pattern, children } = node;
  const inherited = chosen.some((wider) => covers(wider, pattern));
  const checked = inherited || chosen.includes(pattern);
  const partly = !checked && chosen.some((narrower) => covers(pattern, narrower));
  const [open, setOpen] = useState(pattern === "*" || partly || (shared.unfolded && pattern !== "webhook.*"));

  function toggle() {
    const others = chosen.filter((other) => other !== pattern && !covers(pattern, other));
    onChange(checked ? others : [...others, pattern]);
  }

  const note =
    pattern.endsWith("*") && chosen.includes(pattern) ? "Includes types that are added later" : node.description;
  return (
    <li>
      <Group gap={4} wrap="nowrap" pl={children.length > 0 ? 0 : 28} mih={30}>
        {children.length > 0 && (
          <ActionIcon
            variant="subtle"
            color="gray"
            size={24}
            aria-label={`Types in ${pattern}`}
            aria-expanded={open}
            onClick={() => setOpen(!open)}
          >
            {open ? <ChevronDown size={14} /> : <ChevronRight size={14} />}
          </ActionIcon>
        )}
        <Checkbox
          size="xs"
          flex="none"
          label={ROOT_LABELS.has(pattern) ? <strong>{ROOT_LABELS.get(pattern)}</strong> : <code>{pattern}</code>}
          checked={checked}
          indeterminate={partly}
          disabled={inherited}
          onChange={toggle}
        />
        {node.deprecated && <Tag tone="warn">Deprecated</Tag>}
        <span className="clip muted small wide-only" title={note ?? undefined}>
          &ensp;{note && <MarkdownSummary>{note}</MarkdownSummary>}
        </span>
      </Group>
      {open && children.length > 0 && (
        <ul>
          {children.map((child) => (
            <Branch key={child.pattern} node={child} {...shared} />
          ))}
        </ul>
      )}
    </li>
  );
}

export function EventPicker({ form }: FieldsProps) {
  const catalog = useCatalog();
  const [subscribed] = useState(form.values.events);
  const roots = useMemo(() => catalog.data && typeTree(catalog.data, subscribed), [catalog.data, subscribed]);
  const shared = {
    chosen: form.values.events,
    unfolded: (catalog.data?.length ?? 0) <= SMALL_CATALOG,
    onChange: (patterns: string[]) => form.setFieldValue("events", patterns),
  };
  return (
    <>
      <Loaded query={{ data: roots, error: catalog.error }}>
        {(nodes) => (
          <ul className="tree" aria-label="Event types">
            {nodes.map((node) => (
              <Branch key={node.pattern} node={node} {...shared} />
            ))}
          </ul>
        )}
      </Loaded>
      <TagsInput
        label="Subscribed to"
        description="Tick types above, or type one that is not listed yet, such as invoice.paid or invoice.*"
        splitChars={[",", " ", "\n"]}
        isDuplicate={(pattern, patterns) => patterns.includes(pattern)}
        {...form.getInputProps("events")}
      />
    </>
  );
}
