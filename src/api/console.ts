import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import fastifyStatic from "@fastify/static";
import type { FastifyInstance, FastifyReply } from "fastify";
import type { Brand } from "../protocol/brand.js";
import { Problem } from "../protocol/problem.js";
import { brandStylesheet } from "./brand-palette.js";
import { lacksFinalSlash, mountPath } from "./mount.js";

const ROOT = fileURLToPath(new URL("../console/", import.meta.url));

export interface Asset {
  type: string;
  content: Buffer | string;
}

export interface ConsoleOptions {
  frameOrigins: string[];
  brandName?: string | undefined;
  brandLogo?: Asset | undefined;
  brandColor?: string | undefined;
  docsUrl?: string | undefined;
}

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

const escapeHtml = (text: string) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

/** The brand is written into the page, so that nothing shows under another name while scripts load. */
function branded(html: string, { brandName: name, brandLogo, brandColor, docsUrl }: ConsoleOptions): string {
  const brand: Brand = { name, logo: brandLogo && "assets/brand-logo", docsUrl };
  const head = [
    `<meta name="brand" content="${escapeHtml(JSON.stringify(brand))}" />`,
    brandColor ? '<link rel="stylesheet" href="assets/brand.css" />' : "",
  ];
  return html
    .replace(/(?<=<title>)Inturn/, (own) => escapeHtml(name ?? own))
    .replace(/(?<=<link rel="icon" href=")[^"]*/, (own) => brand.logo ?? (name ? "data:," : own))
    .replace("</head>", (end) => head.join("") + end);
}

/** Serves the built console and API reference. */
export function addConsole(app: FastifyInstance, options: ConsoleOptions): void {
  const headers = {
    "content-security-policy": policy(options.frameOrigins),
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    vary: "accept-encoding",
  };
  const brandAssets = new Map<string, Asset | undefined>([
    ["brand-logo", options.brandLogo],
    ["brand.css", options.brandColor ? { type: "text/css", content: brandStylesheet(options.brandColor) } : undefined],
  ]);
  // These change with a release or a setting, and a stale page names assets that are gone.
  const sendUncached = (reply: FastifyReply, { type, content }: Asset) =>
    reply
      .headers({ ...headers, "cache-control": "no-cache" })
      .type(type)
      .send(content);

  async function page(reply: FastifyReply, file: string) {
    const html = await readFile(join(ROOT, file), "utf8").catch((error) => {
      throw error.code === "ENOENT"
        ? new Problem("not_found", "The console is not built. Run `npm run build`.")
        : error;
    });
    return sendUncached(reply, { type: "text/html; charset=utf-8", content: branded(html, options) });
  }

  void app.register(fastifyStatic, { root: ROOT, serve: false, preCompressed: true });
  app.get("/", (request, reply) =>
    lacksFinalSlash(request.raw) ? reply.redirect(`${mountPath(request.raw)}/`) : page(reply, "index.html"),
  );
  app.get("/docs", (request, reply) =>
    request.url.startsWith("/docs/") ? reply.redirect("../docs") : page(reply, "docs.html"),
  );
  app.get<{ Params: { file: string } }>("/assets/:file(^[\\w.-]+$)", ({ params: { file } }, reply) => {
    const brandAsset = brandAssets.get(file);
    if (brandAsset) return sendUncached(reply, brandAsset);
    return reply.headers(headers).sendFile(`assets/${file}`, { maxAge: "1y", immutable: true });
  });
}
