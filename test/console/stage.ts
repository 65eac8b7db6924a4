import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { createClient } from "#dist/client/index";
import { startServerProcess } from "../support/server-process.js";
import { startBrowser } from "./browser.js";

export async function listen(listener: RequestListener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => void server.close().closeAllConnections(),
  };
}

/** A server, a browser, and one more site, which plays both the receivers and the operator's own product. */
export async function setStage() {
  const routes = new Map<string, { status: number; body: string; requests: { headers: any; body: string }[] }>();
  const site = await listen(async (request, response) => {
    const body = await text(request);
    const route = routes.get(request.url!);
    route?.requests.push({ headers: request.headers, body });
    response.writeHead(route?.status ?? 204, { "content-type": "text/html" }).end(route?.body);
  });
  const server = await startServerProcess({ INTURN_FRAME_ORIGINS: site.url, INTURN_DESTINATIONS: "http,sqs,amqp" });
  const browser = await startBrowser();
  const operator = createClient({ url: server.url, apiKey: server.key });
  let orgCount = 0;

  return {
    url: server.url,
    operatorKey: server.key,
    operator,
    openPage: browser.openPage,
    /** A URL whose answer the test can change. */
    endpoint(status = 200, body = "") {
      const path = `/hooks/${routes.size + 1}`;
      const route = { url: site.url + path, status, body, requests: [] };
      routes.set(path, route);
      return route;
    },
    async newOrg(name: string) {
      const { uid } = await operator.orgs.put(`org-${++orgCount}`, { name, allow_private: true });
      const api = operator.forOrg(uid);
      return { uid, api, link: async (role = "admin") => (await api.console.createLink({ role, name: role })).url };
    },
    async close() {
      await browser.close();
      site.close();
      await server.stop();
    },
  };
}

export type Stage = Awaited<ReturnType<typeof setStage>>;
