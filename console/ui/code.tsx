import { ActionIcon } from "@mantine/core";
import { useClipboard } from "@mantine/hooks";
import { Check, Copy, X } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { indentJson } from "../../src/protocol/raw-json.js";

/** Beyond this, colouring would mean so many elements that the page stalls. */
const MAX_COLOURED_LENGTH = 50_000;
const KEY_STRING_OR_LITERAL = /("[^"\\]*(?:\\.[^"\\]*)*":?|[\w.+-]+)/;

function CopyButton({ text, label }: { text: string; label: string }) {
  const { copy, copied, error } = useClipboard();
  const Icon = error ? X : copied ? Check : Copy;
  const title = error ? "The browser refused to copy. Select the text instead." : copied ? "Copied" : `Copy ${label}`;
  return (
    <ActionIcon variant="subtle" color="gray" aria-label={title} title={title} onClick={() => copy(text)}>
      <Icon size={14} />
    </ActionIcon>
  );
}

interface CodeProps {
  text: string;
  label: string;
  /** For commands and source code, which scroll sideways rather than wrap. */
  source?: boolean;
  children?: ReactNode;
}

export function Code({ text, label, source, children }: CodeProps) {
  return (
    <figure className="code" data-source={source} aria-label={label}>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: what scrolls must be reachable by keyboard */}
      <pre tabIndex={0}>{children ?? text}</pre>
      <CopyButton text={text} label={label} />
    </figure>
  );
}

function colour(json: string): ReactNode {
  return json.split(KEY_STRING_OR_LITERAL).map((part, index) =>
    index % 2 === 0 || part.endsWith(":") ? (
      part
    ) : (
      // biome-ignore lint/suspicious/noArrayIndexKey: the parts of a text never change places
      <span key={index} className="toned" data-tone={part.startsWith('"') ? "good" : "info"}>
        {part}
      </span>
    ),
  );
}

/** Shows JSON text indented, and copies it as it was given. */
export function Json({ text, label }: { text: string; label: string }) {
  const shown = useMemo(() => {
    const indented = indentJson(text);
    return indented.length > MAX_COLOURED_LENGTH ? indented : colour(indented);
  }, [text]);
  return (
    <Code text={text} label={label}>
      {shown}
    </Code>
  );
}
