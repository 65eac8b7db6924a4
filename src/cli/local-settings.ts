import { type SettingOptions, settingsFromEnvironment } from "../server/setting-names.js";
import type { Settings } from "../server/settings.js";

/** The server's own settings, for commands that open its database themselves. */
export async function localSettings(flags: SettingOptions): Promise<Settings> {
  const { readSettings } = await import("../server/settings.js");
  return readSettings({ ...settingsFromEnvironment(process.env), ...flags });
}
