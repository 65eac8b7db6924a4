import { listen } from "./support.js";

export const FEED_KEY = "feed-key";

/** A feed with pages of two events, whose faults a test can set. */
export async function fakeFeed() {
  const events: { id: string; created_at: string; text: string }[] = [];
  const feed = { url: "", queries: [] as URLSearchParams[], oldestKept: 0, down: false, publish };

  function publish(id: string, data = "{}", created_at = new Date(Date.now() + 1).toISOString()) {
    const head = JSON.stringify({
      id,
      type: "card.updated",
      created_at,
      org_id: 1,
      object: { type: "card", id: "c1" },
    });
    events.push({ id, created_at, text: `${head.slice(0, -1)},"data":${data}}` });
  }

  function read({ pathname, searchParams: query }: URL): [number, string] {
    if (feed.down) return [403, '{"code":"forbidden","detail":"The key lacks a scope."}'];
    const one = events.find(({ id }) => pathname === `/v1/webhook-events/${id}`);
    if (one) return [200, one.text];
    if (pathname !== "/v1/webhook-events") return [404, '{"code":"not_found","detail":"No such event."}'];
    feed.queries.push(query);
    const from = Number(query.get("cursor") ?? feed.oldestKept);
    if (from < feed.oldestKept) return [410, '{"code":"cursor_expired","detail":"Expired."}'];
    const to = Math.min(from + 2, events.length);
    const since = Date.parse(query.get("created_since"));
    const page = events.slice(from, to).filter(({ created_at }) => Date.parse(created_at) >= since);
    return [200, `{"data":[${page.map(({ text }) => text)}],"next_cursor":"${to}","has_more":${to < events.length}}`];
  }

  feed.url = await listen((request, response) => {
    const allowed = request.headers.authorization === `Bearer ${FEED_KEY}`;
    const [status, body] = allowed ? read(new URL(request.url, feed.url)) : [401, "{}"];
    response.writeHead(status, { "content-type": `application/${status === 200 ? "" : "problem+"}json` }).end(body);
  });
  return feed;
}
