import { Group, Stack } from "@mantine/core";
import type { ReactNode } from "react";

interface PanelProps {
  title?: string;
  actions?: ReactNode;
  /** For tables and lists, which reach the edges. */
  flush?: boolean;
  children: ReactNode;
}

export function Panel({ title, actions, flush, children }: PanelProps) {
  return (
    <section className="panel" aria-label={title}>
      {title && (
        <Group component="header" justify="space-between" gap="xs">
          <h2>{title}</h2>
          {actions}
        </Group>
      )}
      {flush ? children : <Stack p="md">{children}</Stack>}
    </section>
  );
}
