import { fileURLToPath } from "node:url";
import fastifyStatic from "@fastify/static";
import type { FastifyInstance, FastifyReply } from "fastify";
import { lacksFinalSlash, mountPath } from "./mount.js";

const ROOT = fileURLToPath(new URL("../console/", import.meta.url));

function policy(frameOrigins: string[]): string {
  return [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self' data:",
    "connect-src 'self'",
    "font-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    `frame-ancestors ${frameOrigins.join(" ") || "'none'"}`,
  ].join("; ");
}

/** Serves the built console and API reference. */
export function addConsole(app: FastifyInstance, frameOrigins: string[]): void {
  const headers = {
    "content-security-policy": policy(frameOrigins),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    vary: "accept-encoding",
  };
  // Validators come from a file's size and date, which two releases may share; a stale page names assets that are gone.
  const page = (reply: FastifyReply, file: string) =>
    reply.headers(headers).sendFile(file, { maxAge: 0, etag: false, lastModified: false });

  void app.register(fastifyStatic, { root: ROOT, serve: false, preCompressed: true });
  app.get("/", (request, reply) =>
    lacksFinalSlash(request.raw) ? reply.redirect(`${mountPath(request.raw)}/`) : page(reply, "index.html"),
  );
  app.get("/docs", (request, reply) =>
    request.url.startsWith("/docs/") ? reply.redirect("../docs") : page(reply, "docs.html"),
  );
  app.get<{ Params: { file: string } }>("/assets/:file(^[\\w.-]+$)", (request, reply) =>
    reply.headers(headers).sendFile(`assets/${request.params.file}`, { maxAge: "1y", immutable: true }),
  );
}
