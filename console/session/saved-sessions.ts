// Where sessions are kept between page loads. A tab has one of its own, and offers it to new tabs under its org.
// Frames on one page would share either storage, and so could mix two orgs: they keep nothing.

export const isFramed = window.self !== window.top;

export interface Session {
  token: string;
  /** Null for an operator. */
  org: string | null;
}

/** No path holds a space, so one console's names never begin like another's. */
const PREFIX = `console-session ${location.pathname} `;
const SIGNED_OUT = "";

function storages() {
  try {
    return isFramed ? undefined : { tab: sessionStorage, shared: localStorage };
  } catch {
    // The browser is set to keep no data for this site.
    return undefined;
  }
}

const { tab, shared } = storages() ?? {};

function read(storage: Storage | undefined): Session[] {
  return Object.entries<string>(storage ?? {})
    .filter(([name]) => name.startsWith(PREFIX))
    .map(([name, token]) => ({ token, org: name.slice(PREFIX.length) || null }));
}

const nameOf = ({ org }: Session) => PREFIX + (org ?? "");

function setOwn(session: Session): void {
  for (const earlier of read(tab)) tab?.removeItem(nameOf(earlier));
  tab?.setItem(nameOf(session), session.token);
}

/** The session that this tab has had since before its last reload. */
export function ownSession(): Session | undefined {
  return read(tab).find(({ token }) => token !== SIGNED_OUT);
}

/**
 * What a new tab may take over: a session that reaches the org in its address. Customers' links always name their org,
 * so an address without one is an operator's, or was typed. A tab that has had a session never takes another.
 */
export function offeredSession(org: string | null): Session | undefined {
  if (read(tab).length > 0) return undefined;
  const offered = read(shared);
  const only = org === null && offered.length === 1 ? offered[0] : undefined;
  return offered.find((session) => session.org === org) ?? offered.find((session) => session.org === null) ?? only;
}

export function saveSession(session: Session): void {
  setOwn(session);
  shared?.setItem(nameOf(session), session.token);
}

export function dropSession(token: string): void {
  if (ownSession()?.token === token) setOwn({ token: SIGNED_OUT, org: null });
  for (const session of read(shared)) if (session.token === token) shared?.removeItem(nameOf(session));
}

/** After a sign-out no new tab may open signed in. Tabs that are still open offer their sessions again when used. */
export function withdrawOffers(): void {
  for (const session of read(shared)) shared?.removeItem(nameOf(session));
}
