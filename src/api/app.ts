import { maxHeaderSize, STATUS_CODES } from "node:http";
import type { Socket } from "node:net";
import Fastify, { type FastifyInstance } from "fastify";
import { ACCESS } from "../protocol/access.js";
import { Problem } from "../protocol/problem.js";
import type { Services } from "../services/services.js";
import { createAuthorizer } from "./authorize.js";
import { addConsole, type ConsoleOptions } from "./console.js";
import { openApiDocument } from "./openapi.js";
import { PROBLEM_TYPE, problemText, sendProblem, toProblem } from "./problems.js";
import { addRoutes } from "./routes.js";

const REQUEST_TIMEOUT_MS = 30_000;
/** Longer than the idle time-out of common proxies (Caddy's is two minutes), so that it is they who close a connection. */
const KEEP_ALIVE_MS = 130_000;

export interface AppOptions extends ConsoleOptions {
  version: string;
}

function connectionProblem(code: string | undefined): Problem {
  if (code === "ERR_HTTP_REQUEST_TIMEOUT")
    return new Problem("request_timeout", `The request did not arrive within ${REQUEST_TIMEOUT_MS / 1000} s.`);
  if (code === "HPE_HEADER_OVERFLOW")
    return new Problem("too_large", `The URL and headers are larger than ${maxHeaderSize / 1024} KiB. Shorten them.`);
  return new Problem("unreadable_request", `This is not a readable HTTP request (${code}).`);
}

/** Answers what Node's own parser refuses, before there is a request. */
function refuseConnection(error: Error & { code?: string }, socket: Socket): void {
  const problem = connectionProblem(error.code);
  const body = problemText(problem);
  const head = `HTTP/1.1 ${problem.status} ${STATUS_CODES[problem.status]}\r\ncontent-type: ${PROBLEM_TYPE}`;
  if (socket.writable) socket.write(`${head}\r\ncontent-length: ${body.length}\r\nconnection: close\r\n\r\n${body}`);
  socket.destroy();
}

export function createApp(services: Services, options: AppOptions): FastifyInstance {
  const app = Fastify({
    requestTimeout: REQUEST_TIMEOUT_MS,
    keepAliveTimeout: KEEP_ALIVE_MS,
    http: { connectionsCheckingInterval: 5000, requestTimeout: REQUEST_TIMEOUT_MS, headersTimeout: REQUEST_TIMEOUT_MS },
    return503OnClosing: false,
    routerOptions: { maxParamLength: 1024, ignoreTrailingSlash: true },
    clientErrorHandler: refuseConnection,
    frameworkErrors: (error, _request, reply) => sendProblem(reply, toProblem(error)),
  });

  // Every body is JSON, whatever it is labelled: `curl -d` calls it a form.
  app.removeAllContentTypeParsers();
  app.addContentTypeParser(["application/json", "*"], { parseAs: "buffer" }, (_request, body, done) =>
    done(null, body),
  );

  app.setErrorHandler((error, _request, reply) => {
    const problem = toProblem(error);
    if (problem.cause) services.reportError(problem.code === "internal_error" ? problem.cause : problem);
    sendProblem(reply, problem);
  });
  app.setNotFoundHandler((request, reply) => {
    sendProblem(reply, new Problem("not_found", `There is no such ${request.method} route. They are listed at /docs.`));
  });

  const authorize = createAuthorizer(services.keysAndOrgs);
  addRoutes(app, services, authorize);
  addConsole(app, options);

  app.get("/healthz", async () => ({ status: "ok" }));
  app.get("/readyz", async () => {
    if (await services.isReady()) return { status: "ok" };
    throw new Problem("store_unavailable", "Events cannot be stored: the database cannot be reached or written to.");
  });
  app.get("/metrics", async (request, reply) => {
    await authorize(request.headers, ACCESS.readMetrics);
    await services.dispatcher.settle();
    return reply.type(services.metrics.contentType).send(await services.metrics.render());
  });
  const documents = new Map<boolean, string>();
  app.get<{ Querystring: { for?: string } }>("/openapi.json", async ({ query }, reply) => {
    const customers = query.for === "customers";
    const document =
      documents.get(customers) ??
      JSON.stringify(openApiDocument(options.version, { title: options.brandName, customers }));
    documents.set(customers, document);
    return reply.type("application/json; charset=utf-8").send(document);
  });
  return app;
}
