import { useSyncExternalStore } from "react";
import { createClient, InturnError } from "../../src/client/index.js";
import { explain } from "../ui/wording.js";
import {
  dropSession,
  isFramed,
  offeredSession,
  ownSession,
  type Session,
  saveSession,
  withdrawOffers,
} from "./saved-sessions.js";

export const serverUrl = new URL(".", location.href).href;

const SIGN_OUT_PATIENCE_MS = 5000;

interface SessionState {
  session?: Session | undefined;
  /** A link's token is being traded for a session. */
  opening?: boolean;
  /** The theme that the link asked for. */
  theme?: string | null;
  /** Why the sign-in page is shown. */
  notice?: { text: string; tone: "good" | "info" | "warn"; retry?: () => void };
}

const changes = new EventTarget();
let state: SessionState = {};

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

const isRefusal = (error: unknown) => error instanceof InturnError && [401, 422].includes(error.status ?? 0);

async function endOnServer(apiKey: string): Promise<void> {
  const api = createClient({ url: serverUrl, apiKey, retries: 1, timeoutMs: SIGN_OUT_PATIENCE_MS });
  await api.console.endSession().catch((error) => {
    if (!isRefusal(error)) throw error;
  });
}

function enter(session: Session, theme?: string | null): void {
  saveSession(session);
  setState({ session, theme });
}

/** Trades a link's token or an API key for a session. Only the session is kept, and the one that it replaces is ended. */
export async function signIn(credential: string, theme?: string | null): Promise<void> {
  const { token, org } = await createClient({ url: serverUrl, retries: 1 }).console.createSession(credential.trim());
  const replaced = isFramed ? state.session : ownSession();
  if (replaced) {
    dropSession(replaced.token);
    // If this fails, the browser has still forgotten it, and it expires by itself.
    endOnServer(replaced.token).catch(() => {});
  }
  enter({ token, org }, theme);
}

/** For a session that the server no longer knows. */
export function forgetSession(token: string): void {
  dropSession(token);
  if (state.session?.token === token && !state.opening)
    setState({ notice: { tone: "warn", text: "Your session has ended." } });
}

/** Takes effect here at once, whatever the server does, and then says whether the server has heard. */
export function signOut(token: string): void {
  dropSession(token);
  withdrawOffers();
  const pending: SessionState = { notice: { tone: "info", text: "You are signed out here. Telling the server…" } };
  const report = (notice: SessionState["notice"]) => state === pending && setState({ notice });
  const text = "You are signed out here, but the server could not be told. The session ends within twelve hours.";
  setState(pending);
  endOnServer(token).then(
    () => report({ tone: "good", text: "You are signed out." }),
    () => report({ tone: "warn", text, retry: () => signOut(token) }),
  );
}

export function keepEarlierSession(): void {
  history.replaceState(null, "", "#/");
  if (state.session) enter(state.session);
}

/** A frame's session lives in memory, so it is handed over this one reload. */
export function reloadPage(): void {
  if (isFramed) history.replaceState({ ...history.state, session: state.session }, "");
  location.reload();
}

function savedSession(): Session | undefined {
  const { session: handedOver, ...rest } = history.state ?? {};
  if (handedOver) history.replaceState(rest, "");
  const org = new URLSearchParams(location.hash.split("?")[1]).get("org");
  return handedOver ?? ownSession() ?? offeredSession(org);
}

/** Signs in if the address is a console link: `#link=TOKEN`, with an optional `&to=/page` and `&theme=dark`. */
function openLinkInAddress(): void {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const link = fragment.get("link");
  if (link === null) return;
  const { session } = state;
  history.replaceState(null, "", `#${fragment.get("to") ?? "/"}`);
  setState({ session, opening: true });
  signIn(link, fragment.get("theme")).catch((error: Error) => {
    if (isRefusal(error)) {
      const text = "This link was already used, or has expired. Each works once, for ten minutes.";
      return setState({ session: isFramed ? undefined : session, notice: { tone: "warn", text } });
    }
    // The link may still be good, so it goes back into the address, where a reload finds it too.
    history.replaceState(null, "", `#${fragment}`);
    setState({ session, notice: { tone: "warn", text: explain(error), retry: openLinkInAddress } });
  });
}

export function startSession(): void {
  state = { session: savedSession() };
  openLinkInAddress();
  if (state.session && !state.opening) saveSession(state.session);
  // A link opened in a tab that already shows the console changes only the fragment, and loads nothing.
  window.addEventListener("popstate", openLinkInAddress);
  // A tab is opened from this one by a press, and must find this tab's session rather than another of the same org.
  for (const press of ["pointerdown", "keydown"]) {
    window.addEventListener(press, () => state.session && !state.notice && saveSession(state.session));
  }
}
