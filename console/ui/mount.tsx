import "@mantine/core/styles.css";
import "../styles/palette.css";
import "../styles/frame.css";
import "../styles/parts.css";
import "../styles/lists.css";
import "../styles/mantine.css";
import { createTheme, MantineProvider } from "@mantine/core";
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
  components: { Modal: dialog, Drawer: dialog },
});

export function mount(page: ReactNode): void {
  createRoot(document.getElementById("root") as HTMLElement).render(
    <StrictMode>
      <MantineProvider theme={theme} defaultColorScheme="auto" withCssVariables={false} withGlobalClasses={false}>
        {page}
      </MantineProvider>
    </StrictMode>,
  );
}
