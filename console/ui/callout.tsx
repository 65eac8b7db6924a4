import { Stack } from "@mantine/core";
import { CircleAlert, CircleCheck, CirclePause, Info, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { Tone } from "./tag.js";

const ICONS = { plain: CirclePause, info: Info, good: CircleCheck, warn: TriangleAlert, bad: CircleAlert };

interface CalloutProps {
  tone: Tone;
  title?: string;
  role?: "alert" | "status" | "region";
  children?: ReactNode;
}

export function Callout({ tone, title, role, children }: CalloutProps) {
  const Icon = ICONS[tone];
  return (
    <div className="callout" data-tone={tone} {...(role && { role, "aria-label": title })}>
      <Icon size={18} />
      <Stack gap="xs">
        {title && <h2>{title}</h2>}
        {children}
      </Stack>
    </div>
  );
}
