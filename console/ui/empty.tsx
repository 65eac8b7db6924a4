import { Stack, Text } from "@mantine/core";
import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  next?: ReactNode;
  children: ReactNode;
}

export function Empty({ icon: Icon, title, next, children }: EmptyProps) {
  return (
    <Stack align="center" gap={6} px="md" py={44}>
      <span className="emblem">
        <Icon size={20} />
      </span>
      <Text fw={600} fz={15} mt={6}>
        {title}
      </Text>
      <Text c="dimmed" ta="center" maw="28rem">
        {children}
      </Text>
      {next && (
        <Stack mt="sm" maw="100%">
          {next}
        </Stack>
      )}
    </Stack>
  );
}
