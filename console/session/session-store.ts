import { useSyncExternalStore } from "react";
import { createClient } from "../../src/client/index.js";

const STORAGE_KEY = `inturn-session:${location.pathname}`;

export const serverUrl = new URL(".", location.href).href;
export const isFramed = window.self !== window.top;

interface SessionState {
  token?: string | undefined;
  /** A link's token is being traded for a session. */
  opening?: boolean;
  /** Why the sign-in page is shown. */
  problem?: string;
}

/**
 * A tab keeps its own session over a reload, and a new tab takes the latest. Frames on one page would share either
 * storage, and so could mix two orgs: a frame's session lives in memory only.
 */
function storages(): Storage[] {
  try {
    return isFramed ? [] : [sessionStorage, localStorage];
  } catch {
    // The browser is set to keep no data for this site.
    return [];
  }
}

const changes = new EventTarget();
let state: SessionState = {
  token: storages()
    .map((storage) => storage.getItem(STORAGE_KEY) ?? undefined)
    .find(Boolean),
};
if (state.token) storages()[0]?.setItem(STORAGE_KEY, state.token);

function setState(next: SessionState): void {
  state = next;
  changes.dispatchEvent(new Event("change"));
}

function subscribe(listener: () => void) {
  changes.addEventListener("change", listener);
  return () => changes.removeEventListener("change", listener);
}

export function useSession(): SessionState {
  return useSyncExternalStore(subscribe, () => state);
}

/** Trades a link's token or an API key for a session. Only the session is kept. */
export async function signIn(credential: string): Promise<void> {
  const { token } = await createClient({ url: serverUrl, retries: 1 }).console.createSession(credential.trim());
  for (const storage of storages()) storage.setItem(STORAGE_KEY, token);
  setState({ token });
}

export function forgetSession(token: string, problem?: string): void {
  for (const storage of storages()) if (storage.getItem(STORAGE_KEY) === token) storage.removeItem(STORAGE_KEY);
  if (state.token === token && !state.opening) setState({ problem });
}

export function dismissProblem(): void {
  setState({ token: state.token });
}

/** Signs in if the address is a console link, `#link=TOKEN` with an optional `&to=/page`. */
export function openLinkInAddress(): void {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const link = fragment.get("link");
  if (link === null) return;
  history.replaceState(null, "", `#${fragment.get("to") ?? "/"}`);
  const earlier = isFramed ? undefined : state.token;
  setState({ opening: true });
  signIn(link).catch((error) => {
    const refused = error.status === 401 || error.status === 422;
    const problem = refused
      ? "This link was already used, or has expired. Each works once, for ten minutes."
      : error.message;
    setState({ token: earlier, problem });
  });
}
