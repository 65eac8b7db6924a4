import "@mantine/notifications/styles.css";
import { App } from "./app/app.js";
import { openLinkInAddress } from "./session/session-store.js";
import { mount } from "./ui/mount.js";

openLinkInAddress();
// A link opened in a tab that already shows the console changes only the fragment, and loads nothing.
window.addEventListener("popstate", openLinkInAddress);

mount(<App />);
