import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";
import { afterAll, afterEach, beforeAll, expect, vi } from "vitest";
import { openTestServer } from "../support/test-server.js";

/** Nothing is sent here: it is for webhooks that get no events, or are paused. */
export const IDLE_URL = "http://127.0.0.1:1/hook";

const plainFetch = globalThis.fetch;
let checks: ReturnType<typeof checksOf> | undefined;

/** Gives checks of values against the parts of an OpenAPI document. */
function checksOf(document) {
  const ajv = formats
    .default(
      new Ajv2020({ strict: false, meta: false, validateSchema: false, inlineRefs: false, code: { optimize: false } }),
    )
    .addSchema(document, "api");
  const templates = Object.keys(document.paths).sort((a, b) => a.split("{").length - b.split("{").length);
  function fits(value: unknown, ...steps: string[]) {
    const pointer = steps.map((step) => encodeURIComponent(step.replaceAll("/", "~1"))).join("/");
    const validate = ajv.getSchema(`api#/${pointer}/schema`);
    if (!validate?.(value)) throw new Error(`${steps.join(" ")} does not fit: ${ajv.errorsText(validate?.errors)}`);
  }
  async function answerFits(method: string, path: string, response: Response) {
    const template = templates.find((each) => new RegExp(`^${each.replace(/\{\w+\}/g, "[^/]+")}$`).test(path));
    const responses = template && document.paths[template][method]?.responses;
    if (!responses) return;
    const status = response.ok ? String(response.status) : "default";
    const type = response.headers.get("content-type")?.replace(/;.*/, "") ?? "";
    if (!responses[status]) throw new Error(`${method} ${template} answered the undocumented ${status}.`);
    if (/json/.test(type)) fits(await response.json(), "paths", template, method, "responses", status, "content", type);
  }
  return { fits, answerFits };
}

/**
 * One server for the tests of a `describe` block. Each answer that they fetch is checked against the server's own
 * OpenAPI document, and a test during which the server logs an error fails.
 */
export function shareServer(store: string, options = {}) {
  let orgs = 0;
  const shared = {
    /** The API as an operator who names a new org. */
    async newOrg(fields = {}) {
      const uid = `org-${++orgs}`;
      const { id } = await shared.api.put(`/v1/orgs/${uid}`, { name: uid, allow_private: true, ...fields });
      return { ...shared.api.as({ org: uid }), uid, id };
    },
  } as any;

  beforeAll(async () => {
    Object.assign(shared, await openTestServer(store, options));
    shared.document = await shared.api.get("/openapi.json");
    checks ??= checksOf(shared.document);
    shared.checks = checks;
    vi.stubGlobal("fetch", async (url: string, init: RequestInit = {}) => {
      const response = await plainFetch(url, init);
      await shared.checks.answerFits((init.method ?? "get").toLowerCase(), new URL(url).pathname, response.clone());
      return response;
    });
  });
  afterEach(() => expect(shared.logs.splice(0).filter((line) => line.level === "error")).toEqual([]));
  afterAll(() => shared.stop());
  return shared;
}

/** What an answer matches if it is this refusal. */
export function refusal(status: number, code: string, detail: RegExp | string = "") {
  const text = typeof detail === "string" ? expect.stringContaining(detail) : expect.stringMatching(detail);
  return { status, body: { status, code, detail: text } };
}

export const invalid = (field: string) => {
  const { status, body } = refusal(422, "invalid_field", field);
  return { status, body: { ...body, field } };
};

/** Follows a list's cursors to its end. */
export async function readAll(api, path: string) {
  const items: any[] = [];
  for (let cursor = ""; ; ) {
    const page = await api.get(path + cursor);
    items.push(...page.data);
    if (!page.has_more) return items;
    cursor = `${path.includes("?") ? "&" : "?"}cursor=${page.next_cursor}`;
  }
}

export const feedOf = (api, query = "") => readAll(api, `/v1/webhook-events?limit=1000&${query}`);
export const times = <Item>(length: number, make: (at: number) => Item) => Array.from({ length }, (_, at) => make(at));
export const addWebhook = (api, fields = {}) => api.post("/v1/webhooks", { url: IDLE_URL, events: ["*"], ...fields });
export const addKey = (api, role: string, scopes: string[]) => api.post("/v1/keys", { name: role, role, scopes });
export const withKey = (key: string) => ({ headers: { "idempotency-key": key } });
export const linkToken = (link: { url: string }) => new URL(link.url).hash.replace("#link=", "");
