import { localHttp, type Seen } from "../client/local-http.js";

export const SVIX_TOKEN = "testsk_stand-in.eu";
const TIMES = { createdAt: "2026-01-01T00:00:00.000Z", updatedAt: "2026-01-01T00:00:00.000Z" };
const PAGE_ITEMS = 2;

/**
 * Answers the reads of Svix's API from `state`, which a test may change. `interrupt` may answer first. The test of the
 * import holds it against the `svix` package's own requests and types.
 */
export function startSvixStandIn(state: any, interrupt?: (response, count: number) => unknown) {
  function page(items: any[], search: URLSearchParams) {
    const key = (item) => item.id ?? item.name;
    const from = items.findIndex((item) => key(item) === search.get("iterator")) + 1;
    const data = items.slice(from, from + PAGE_ITEMS);
    return { data, done: from + PAGE_ITEMS >= items.length, iterator: data.length ? key(data.at(-1)) : null };
  }

  function answer({ url }: Seen) {
    const { pathname, searchParams } = new URL(url, "http://svix");
    if (pathname === "/api/v1/event-type") {
      const hidden = searchParams.get("with_content") === "true" ? {} : { schemas: null };
      return page(
        state.types.map((type) => ({ deprecated: false, ...TIMES, ...type, ...hidden })),
        searchParams,
      );
    }
    if (pathname === "/api/v1/app") {
      return page(
        state.apps.map(({ endpoints: _, ...app }) => ({ metadata: {}, ...TIMES, ...app })),
        searchParams,
      );
    }
    const [, appId, endpointId, part] = /^\/api\/v1\/app\/(\w+)\/endpoint(?:\/(\w+)\/(\w+))?$/.exec(pathname) ?? [];
    const endpoints = state.apps.find((app) => app.id === appId)?.endpoints;
    if (endpointId) return endpoints?.find((endpoint) => endpoint.id === endpointId)?.parts[part!];
    const shown = ({ parts: _, ...endpoint }) => ({ description: "", metadata: {}, version: 1, ...TIMES, ...endpoint });
    return endpoints && page(endpoints.map(shown), searchParams);
  }

  return localHttp((request, response, count) => {
    if (interrupt?.(response, count)) return;
    const allowed = request.method === "GET" && request.headers.authorization === `Bearer ${SVIX_TOKEN}`;
    const body = allowed ? answer(request) : undefined;
    response.writeHead(body ? 200 : allowed ? 404 : 401, { "content-type": "application/json" });
    response.end(JSON.stringify(body ?? { code: "refused", detail: "Refused." }));
  });
}
