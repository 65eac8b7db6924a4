import "@mantine/notifications/styles.css";
import { App } from "./app/app.js";
import { startSession } from "./session/session-store.js";
import { mount } from "./ui/mount.js";

startSession();
mount(<App />);
