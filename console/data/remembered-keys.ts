import type { Fetch } from "../../src/client/index.js";

/**
 * A `fetch` that sends a repeated request under its first idempotency key. So when an answer is lost and the button is
 * pressed again, the first result comes back, and nothing is done twice.
 */
export function rememberKeys() {
  const keys = new Map<string, string>();
  const send: Fetch = (url, init) => {
    const headers = new Headers(init.headers);
    const request = JSON.stringify([url, headers.get("inturn-org"), init.body]);
    const key = keys.get(request) ?? headers.get("idempotency-key");
    if (key) {
      keys.set(request, key);
      headers.set("idempotency-key", key);
    }
    return fetch(url, { ...init, headers });
  };
  return { fetch: send, forget: () => keys.clear() };
}
