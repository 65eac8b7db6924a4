import type { IncomingMessage } from "node:http";

/** Express and Connect strip the path that they mount a handler under, and keep the whole in `originalUrl`. */
type Mounted = IncomingMessage & { originalUrl?: string };

const pathOf = (url: string) => url.replace(/\?.*/, "");

/** Does for `basePath` what Express does for its own mount paths. */
export function stripBasePath(request: Mounted, basePath: string): void {
  const url = request.url ?? "/";
  if (basePath === "" || !`${pathOf(url)}/`.startsWith(`${basePath}/`)) return;
  request.originalUrl ??= url;
  request.url = `/${url.slice(basePath.length).replace(/^\//, "")}`;
}

/** The path that the API is mounted under, without a final slash. */
export function mountPath(request: Mounted): string {
  if (request.originalUrl === undefined) return "";
  const [whole, own] = [pathOf(request.originalUrl), pathOf(request.url ?? "/")];
  return whole.endsWith(own) ? whole.slice(0, -own.length) : whole;
}

/** Whether the console's page was asked for as `/hooks` rather than `/hooks/`, which would break its relative links. */
export function lacksFinalSlash(request: Mounted): boolean {
  return !pathOf(request.originalUrl ?? "/").endsWith("/");
}
