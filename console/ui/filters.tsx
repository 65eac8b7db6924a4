import { Autocomplete, NativeSelect } from "@mantine/core";
import { useDebouncedCallback } from "@mantine/hooks";
import { Search } from "lucide-react";
import { useState } from "react";
import { capitalize } from "./format.js";

interface FilterProps {
  label: string;
  value: string | undefined;
  onChange: (value: string) => void;
}

export function SearchFilter({ label, value = "", onChange, suggestions }: FilterProps & { suggestions?: string[] }) {
  const [draft, setDraft] = useState({ text: value, over: value });
  if (draft.over !== value) setDraft({ text: draft.text.trim() === value ? draft.text : value, over: value });
  const commit = useDebouncedCallback((text: string) => onChange(text.trim()), 300);
  return (
    <Autocomplete
      aria-label={label}
      placeholder={label}
      leftSection={<Search size={14} />}
      flex="1 1 10rem"
      maw="22rem"
      data={suggestions}
      limit={20}
      value={draft.text}
      onChange={(text) => {
        setDraft({ text, over: value });
        commit(text);
      }}
    />
  );
}

/** `label` names the choice that filters nothing out. */
export function StatusFilter({ label, value = "", onChange, statuses }: FilterProps & { statuses: readonly string[] }) {
  return (
    <NativeSelect
      aria-label="Status"
      data={[{ value: "", label }, ...statuses.map((status) => ({ value: status, label: capitalize(status) }))]}
      value={value}
      onChange={(event) => onChange(event.target.value)}
    />
  );
}
