import { Combobox, InputBase, useCombobox } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { useState } from "react";
import { useLocation, useNavigate } from "react-router";
import { useRead } from "../data/queries.js";
import { useScope } from "../session/scope.js";
import { explain } from "../ui/wording.js";

/** No uid is a lone space. */
const ALL_ORGS = " ";

/** With `staysOnPage`, it picks an org for this very page. Otherwise it leads to the list that the page belongs to. */
export function OrgSwitcher({ label, staysOnPage }: { label: string; staysOnPage?: boolean }) {
  const { can } = useScope();
  const navigate = useNavigate();
  const { pathname } = useLocation();
  const [text, setText] = useState("");
  const [search] = useDebouncedValue(text.trim(), 200);
  const combobox = useCombobox({
    onDropdownOpen: () => combobox.focusSearchInput(),
    onDropdownClose: () => setText(""),
  });
  const canList = can("manageOrgs");
  const orgs = useRead(["org-search", search], (api) => api.orgs.list({ search: search || undefined, limit: 8 }), {
    enabled: canList && combobox.dropdownOpened,
  });

  function pick(org: string) {
    combobox.closeDropdown();
    combobox.focusTarget();
    const path = staysOnPage ? pathname : `/${pathname.split("/")[1]}`;
    navigate(org === ALL_ORGS ? path : `${path}?${new URLSearchParams({ org })}`);
  }

  return (
    <Combobox store={combobox} onOptionSubmit={pick} shadow="md" keepMounted={false}>
      <Combobox.Target targetType="button">
        <InputBase
          component="button"
          type="button"
          aria-label={`Org: ${label}`}
          pointer
          miw="12rem"
          rightSection={<Combobox.Chevron />}
          rightSectionPointerEvents="none"
          onClick={() => combobox.toggleDropdown()}
        >
          <strong className="clip">{label}</strong>
        </InputBase>
      </Combobox.Target>
      <Combobox.Dropdown>
        <Combobox.Search
          aria-label="Find an org"
          placeholder={canList ? "Find an org" : "Type an org's uid"}
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
        <Combobox.Options aria-label="Orgs">
          {!staysOnPage && !text && orgs.data?.data.length !== 1 && (
            <Combobox.Option value={ALL_ORGS}>All orgs</Combobox.Option>
          )}
          {!canList && search && <Combobox.Option value={search}>{search}</Combobox.Option>}
          {orgs.data?.data.map((org) => (
            <Combobox.Option key={org.uid} value={org.uid}>
              <span className="clip">{org.name}</span>
              <code className="clip">{org.uid}</code>
            </Combobox.Option>
          ))}
        </Combobox.Options>
        {orgs.data?.data.length === 0 && <Combobox.Empty>No org matches.</Combobox.Empty>}
        {orgs.data?.has_more && <Combobox.Empty>Type to find others.</Combobox.Empty>}
        {orgs.error && <Combobox.Empty>{explain(orgs.error)}</Combobox.Empty>}
      </Combobox.Dropdown>
    </Combobox>
  );
}
