import type { ReactNode } from "react";

export type Tone = "plain" | "info" | "good" | "warn" | "bad";

export function Tag({ tone = "plain", children }: { tone?: Tone; children: ReactNode }) {
  return (
    <span className="tag" data-tone={tone}>
      {children}
    </span>
  );
}

export function CodeList({ items, limit = items.length }: { items: readonly string[]; limit?: number }) {
  return (
    <span className="code-list">
      {[...new Set(items)].slice(0, limit).map((item) => (
        <code key={item}>{item}</code>
      ))}
      {items.length > limit && <span className="muted small">+{items.length - limit}</span>}
    </span>
  );
}
