import { Divider, Stack, Text, UnstyledButton } from "@mantine/core";
import {
  Activity,
  BookOpen,
  Building2,
  ChartColumn,
  Code,
  History,
  KeyRound,
  LayoutDashboard,
  LogOut,
  type LucideIcon,
  Mail,
  OctagonAlert,
  Send,
  Webhook,
} from "lucide-react";
import { NavLink } from "react-router";
import { ActorName } from "../access/actor-name.js";
import { useHasRejectedEvents } from "../data/reads.js";
import { OrgSwitcher } from "../orgs/org-switcher.js";
import { isFramed } from "../session/saved-sessions.js";
import { useScope } from "../session/scope.js";
import { signOut } from "../session/session-store.js";
import { brand, DocsLink } from "../ui/brand.js";
import { capitalize } from "../ui/format.js";
import { SchemeSwitch } from "../ui/scheme-switch.js";
import { PAGES } from "./pages.js";

function Item({ path, icon: Icon, children }: { path: keyof typeof PAGES; icon: LucideIcon; children: string }) {
  const { can, to } = useScope();
  if (!can(PAGES[path].access)) return null;
  return (
    <NavLink className="nav-link" to={to(path)} end={path === "/"}>
      <Icon size={16} />
      {children}
    </NavLink>
  );
}

function SignOut({ token }: { token: string }) {
  return (
    <UnstyledButton className="nav-link" onClick={() => signOut(token)}>
      <LogOut size={16} />
      Sign out
    </UnstyledButton>
  );
}

export function Sidebar({ orgName, token }: { orgName: string; token: string }) {
  const { caller, can } = useScope();
  const hasRejectedEvents = useHasRejectedEvents();
  return (
    <Stack gap="sm" flex={1}>
      {caller.role === "operator" ? (
        <OrgSwitcher label={orgName} />
      ) : (
        <Text px={10} fw={600} truncate title={orgName}>
          {orgName}
        </Text>
      )}
      <Stack component="nav" aria-label="Pages" gap={2} flex={1}>
        <Item path="/" icon={LayoutDashboard}>
          Overview
        </Item>
        <Item path="/webhooks" icon={Webhook}>
          Webhooks
        </Item>
        <Item path="/events" icon={Activity}>
          Events
        </Item>
        <Item path="/deliveries" icon={Send}>
          Deliveries
        </Item>
        {hasRejectedEvents && (
          <Item path="/rejected" icon={OctagonAlert}>
            Rejected events
          </Item>
        )}
        <Item path="/catalog" icon={BookOpen}>
          Catalog
        </Item>
        <Item path="/usage" icon={ChartColumn}>
          Usage
        </Item>
        {can("manageAccess") && <Divider my={8} mx={10} color="var(--line)" />}
        <Item path="/orgs" icon={Building2}>
          Orgs
        </Item>
        <Item path="/keys" icon={KeyRound}>
          API keys
        </Item>
        <Item path="/admin-addresses" icon={Mail}>
          Admin addresses
        </Item>
        <Item path="/audit-log" icon={History}>
          Audit log
        </Item>
      </Stack>
      <Stack gap={2}>
        <DocsLink />
        <a
          className="nav-link"
          href={brand.name && caller.role === "operator" ? "docs?for=operators" : "docs"}
          target="_blank"
          rel="noreferrer"
        >
          <Code size={16} />
          API reference
        </a>
        <SchemeSwitch />
        {!isFramed && <SignOut token={token} />}
        <Text px={10} mt={6} size="xs" c="dimmed" truncate>
          {capitalize(caller.role)} · <ActorName>{caller.name}</ActorName>
        </Text>
      </Stack>
    </Stack>
  );
}
