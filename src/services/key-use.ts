import type { Caller } from "../store/access/tokens.js";
import type { Store } from "../store/store.js";

/** How exact a key's `last_used_at` is. It bounds what a busy key costs in writes. */
const RESOLUTION_MS = 60_000;

/** Gives a function that notes a use of a key. No request waits for the write, and uses that come during one share the next. */
export function createKeyUseRecorder(store: Store): (caller: Caller, now: number) => void {
  const waiting = new Set<string>();
  let writing = false;

  async function write(): Promise<void> {
    writing = true;
    while (waiting.size > 0) {
      const ids = [...waiting];
      waiting.clear();
      // The requests themselves report a store that is down, and the key's next use is noted again.
      await store.run("noteKeyUse", ids).catch(() => {});
    }
    writing = false;
  }

  return (caller, now) => {
    if (caller.kind !== "key" || now - (caller.lastUsedAt ?? 0) < RESOLUTION_MS) return;
    caller.lastUsedAt = now;
    waiting.add(caller.id);
    if (!writing) void write();
  };
}
