import { spawn } from "node:child_process";
import { once } from "node:events";
import { minify } from "../../protocol/raw-json.js";
import type { Handler, ReceivedEvent } from "../../receiver/index.js";
import { printable } from "../terminal.js";

type Sink = Handler<ReceivedEvent, unknown>;

const asLine = (json: string) => `${printable(minify(json))}\n`;

/** The event counts as handled only once its line has left this process. */
export const printEvent: Sink = (_event, { rawBody }) =>
  new Promise<void>((resolve, reject) => {
    process.stdout.write(asLine(rawBody), (error) => (error ? reject(error) : resolve()));
  });

/** Nothing of the event goes into the command line, where the shell would act on it. */
export function execWithEvent(command: string): Sink {
  return async ({ id, type }, { rawBody, signal }) => {
    const env = { ...process.env, INTURN_EVENT_ID: id, INTURN_EVENT_TYPE: type };
    // In a process group of its own, Ctrl-C lets it finish, and a time-out ends its children too.
    const detached = process.platform !== "win32";
    const child = spawn(command, { shell: true, env, detached, stdio: ["pipe", "inherit", "inherit"] });
    const kill = () => child.pid && process.kill(detached ? -child.pid : child.pid, "SIGKILL");
    signal.addEventListener("abort", kill);
    // A command need not read its input.
    child.stdin.on("error", () => {}).end(asLine(rawBody));
    const [code, killedBy] = await once(child, "exit").finally(() => signal.removeEventListener("abort", kill));
    if (code !== 0) throw new Error(`The command ended with ${killedBy ?? `status ${code}`}.`);
  };
}
