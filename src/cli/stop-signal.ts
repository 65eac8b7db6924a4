/** `npm run` passes on a Ctrl-C that the terminal has sent here too, so one key press can arrive twice. */
const ECHO_MS = 1000;

/** Aborts at the first Ctrl-C or SIGTERM, for a command to stop cleanly. A later one ends the process. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  const stop = () => {
    setTimeout(() => process.off("SIGINT", stop).off("SIGTERM", stop), ECHO_MS).unref();
    controller.abort();
  };
  process.on("SIGINT", stop).on("SIGTERM", stop);
  return controller.signal;
}
