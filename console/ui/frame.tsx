import { Burger, Button, Drawer, Group } from "@mantine/core";
import { type ReactNode, useEffect, useRef, useState } from "react";
import { useLocation } from "react-router";
import { Brand } from "./brand.js";

interface FrameProps {
  sidebar: ReactNode;
  /** Shown in the top bar, which stands in for the sidebar on a narrow screen. */
  caption?: string | undefined;
  children: ReactNode;
}

export function Frame({ sidebar, caption, children }: FrameProps) {
  const location = useLocation();
  const [menuOpenAt, setMenuOpenAt] = useState<typeof location>();
  const main = useRef<HTMLElement>(null);
  const shownPath = useRef(location.pathname);

  // A new page starts at its top, for the eye and for the keyboard.
  useEffect(() => {
    if (shownPath.current === location.pathname) return;
    shownPath.current = location.pathname;
    window.scrollTo(0, 0);
    main.current?.focus({ preventScroll: true });
  }, [location.pathname]);

  return (
    <>
      <Button className="skip-link" onClick={() => main.current?.focus()}>
        Skip to content
      </Button>
      <aside className="sidebar">
        <Group px={10} mb="md">
          <Brand />
        </Group>
        {sidebar}
      </aside>
      <header className="topbar">
        <Brand />
        <span className="clip muted">{caption}</span>
        <Burger size="sm" aria-label="Open the menu" onClick={() => setMenuOpenAt(location)} />
      </header>
      <Drawer opened={menuOpenAt === location} onClose={() => setMenuOpenAt(undefined)} title="Menu" size="xs">
        {sidebar}
      </Drawer>
      <main className="content" ref={main} tabIndex={-1}>
        {children}
      </main>
    </>
  );
}
