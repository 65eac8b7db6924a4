import { describe, expect, test } from "vitest";
import { operations } from "#dist/protocol/api/operations";
import { startSink } from "../support/sink.js";
import { STORES } from "../support/test-server.js";
import { addWebhook, IDLE_URL, shareServer } from "./harness.js";

const IN_BODIES = [
  "null",
  "1e400",
  "9007199254740991",
  '"\\u0000"',
  '"__proto__"',
  '{"__proto__":"\\u0000"}',
  "[null]",
];
const IN_URLS = ["%00", "9007199254740991", "0000-01-01", "%F0%9F%98%80'%25"];

/** The least that each call needs, so that the odd value is what gets judged. */
const BODIES = {
  publish: { type: "a", data: 1 },
  createWebhook: { url: IDLE_URL, events: ["none"] },
  createKey: { name: "k", role: "viewer", scopes: ["events:read"] },
  putOrg: { name: "n" },
  replay: { since: "2020-01-01" },
};

describe.each(STORES)("on %s", (store) => {
  const server = shareServer(store);

  test("no odd value in any field, query or path is a fault of the server's", async () => {
    const [org, sink] = [await server.newOrg(), await startSink()];
    const webhook = await addWebhook(org, { url: sink.url, events: ["none"] });
    const faults: string[] = [];
    for (const [name, { method, path, params, query, body }] of Object.entries<any>(operations)) {
      const usual = { id: webhook.id, delivery_id: 1, uid: "spare", name: "declared" };
      const pathWith = (values = {}) => path.replace(/\{(\w+)\}/g, (_, key) => values[key] ?? usual[key]);
      const least = body && JSON.stringify(BODIES[name] ?? {});
      const withField = (field: string, value: string) =>
        JSON.stringify({ ...BODIES[name], [field]: "?" }).replace('"?"', value);
      const each = (schema, values: string[], make) =>
        Object.keys(schema?.properties ?? {}).flatMap((field) => values.map((value) => make(field, value)));
      for (const [url, text] of [
        ...each(params, IN_URLS, (field, value) => [pathWith({ [field]: value }), least]),
        ...each(query, IN_URLS, (field, value) => [`${pathWith()}?${field}=${value}`]),
        ...each(body, IN_BODIES, (field, value) => [pathWith(), withField(field, value)]),
      ]) {
        if ((await org.request(method, url, text)).status >= 500) faults.push(`${method} ${url} ${text}`);
      }
    }
    expect(faults).toEqual([]);
  });
});
