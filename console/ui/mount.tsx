import "@mantine/core/styles.css";
import "../styles/palette.css";
import "../styles/frame.css";
import "../styles/parts.css";
import "../styles/lists.css";
import "../styles/mantine.css";
import { createTheme, type MantineColorSchemeManager, MantineProvider } from "@mantine/core";
import { type ReactNode, StrictMode } from "react";
import { createRoot } from "react-dom/client";

const dialog = {
  defaultProps: {
    lockScroll: false,
    overlayProps: { backgroundOpacity: 0.4 },
    padding: "lg",
    closeButtonProps: { "aria-label": "Close" },
  },
};

const theme = createTheme({
  primaryColor: "indigo",
  respectReducedMotion: true,
  components: {
    Modal: dialog,
    Drawer: dialog,
    Notification: { defaultProps: { closeButtonProps: dialog.defaultProps.closeButtonProps } },
  },
});

/** A frame's theme is its host page's choice, which must not spread to other frames and tabs. */
const unsavedScheme: MantineColorSchemeManager = {
  get: (fallback) => fallback,
  set() {},
  subscribe() {},
  unsubscribe() {},
  clear() {},
};

export function mount(page: ReactNode): void {
  createRoot(document.getElementById("root") as HTMLElement).render(
    <StrictMode>
      <MantineProvider
        theme={theme}
        colorSchemeManager={window.self === window.top ? undefined : unsavedScheme}
        defaultColorScheme="auto"
        withCssVariables={false}
        withGlobalClasses={false}
      >
        {page}
      </MantineProvider>
    </StrictMode>,
  );
}
