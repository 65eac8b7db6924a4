import { PATTERN_SYNTAX } from "../../src/protocol/patterns.js";
import { useAddressState } from "../data/address-state.js";
import { useCatalog } from "../data/reads.js";
import { SearchFilter } from "../ui/filters.js";

/** The pattern in the address. Half-typed `card.` is read as `card.*`. */
export function useTypeFilter(): string | undefined {
  const [text] = useAddressState("type");
  return text && new RegExp(PATTERN_SYNTAX).test(`${text}*`) ? `${text}*` : text;
}

export function TypeFilter() {
  const [text, setText] = useAddressState("type");
  const names = useCatalog().data?.map((entry) => entry.name) ?? [];
  const groups = names.filter((name) => name.includes(".")).map((name) => `${name.split(".")[0]}.*`);
  const suggestions = [...new Set([...groups, ...names])].sort();
  return <SearchFilter label="Event type" value={text} onChange={setText} suggestions={suggestions} />;
}
