import { Group } from "@mantine/core";
import { LifeBuoy } from "lucide-react";
import type { Brand as BrandSettings } from "../../src/protocol/brand.js";
import ownLogo from "./logo.svg";

export const brand: BrandSettings = JSON.parse(
  document.querySelector<HTMLMetaElement>("meta[name=brand]")?.content ?? "{}",
);

const name = brand.name ?? "Inturn";
const logo = brand.logo ?? (brand.name ? undefined : ownLogo);

export function Brand() {
  return (
    <Group gap={8} fw={650} fz={16} wrap="nowrap" miw={0}>
      {logo && <img className="logo" src={logo} alt="" />}
      <span className="clip">{name}</span>
    </Group>
  );
}

export function Title({ children }: { children: string }) {
  return <title>{`${children} · ${name}`}</title>;
}

export function DocsLink() {
  if (!brand.docsUrl) return null;
  return (
    <a className="nav-link" href={brand.docsUrl} target="_blank" rel="noreferrer">
      <LifeBuoy size={16} />
      Documentation
    </a>
  );
}
