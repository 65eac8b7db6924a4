import { Group, Stack } from "@mantine/core";
import { ChevronLeft } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { Title } from "./brand.js";
import { Breakable } from "./breakable.js";

interface PageProps {
  title: string;
  badge?: ReactNode;
  lead?: ReactNode;
  back?: { to: string; label: string };
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, badge, lead, back, actions, children }: PageProps) {
  return (
    <Stack gap="lg">
      <Title>{title}</Title>
      <Group justify="space-between" align="flex-end">
        <Stack gap={4} flex="1 1 20rem" miw={0} align="flex-start">
          {back && (
            <Link to={back.to} className="small">
              <Group gap={2} fw={500} ml={-4} wrap="nowrap">
                <ChevronLeft size={14} />
                {back.label}
              </Group>
            </Link>
          )}
          <Group gap="xs">
            <h1>
              <Breakable>{title}</Breakable>
            </h1>
            {badge}
          </Group>
          {lead && <p className="muted">{lead}</p>}
        </Stack>
        {actions && <Group gap="xs">{actions}</Group>}
      </Group>
      {children}
    </Stack>
  );
}
