import type { ServerResponse } from "node:http";
import { describe, expect, it } from "vitest";
import { createClient, InturnError, jsonText } from "#dist/client/index";
import { freePort } from "../support/ports.js";
import { localHttp } from "./local-http.js";

const event = { type: "a.b", data: {} };
const failure = (call: Promise<unknown>) =>
  call.then(
    () => expect.unreachable(),
    (error) => error,
  );

function refuse(response: ServerResponse, status: number, code: string, headers = {}) {
  response.writeHead(status, { "content-type": "application/problem+json", ...headers });
  response.end(JSON.stringify({ status, code, detail: "The reason." }));
}

const accept = (response: ServerResponse) =>
  response.writeHead(202, { "content-type": "application/json" }).end('{"id":"e"}');

describe("retries", () => {
  it("repeats a POST under one key, no sooner than Retry-After", async () => {
    const times: number[] = [];
    const { url, seen } = await localHttp((_, response, count) => {
      times.push(performance.now());
      return count === 1 ? refuse(response, 429, "rate_limited", { "retry-after": "1" }) : accept(response);
    });
    const client = createClient({ url, apiKey: "k" });
    expect(await client.events.publish(event)).toEqual({ id: "e" });
    await client.events.publish(event);
    const [first, repeat, next] = seen.map(({ headers }) => headers["idempotency-key"]);
    expect(repeat).toBe(first);
    expect(next).not.toBe(first);
    expect(times[1]! - times[0]!).toBeGreaterThan(990);
  });

  it.each([
    { status: 422, code: "invalid_field", headers: {}, tries: 1, outcomeUnknown: false },
    { status: 409, code: "conflict", headers: {}, tries: 1, outcomeUnknown: false },
    { status: 409, code: "idempotency_key_in_use", headers: {}, tries: 2, outcomeUnknown: true },
    { status: 500, code: "internal_error", headers: {}, tries: 2, outcomeUnknown: true },
    { status: 503, code: "overloaded", headers: {}, tries: 2, outcomeUnknown: false },
    { status: 503, code: "overloaded", headers: { "retry-after": "3600" }, tries: 1, outcomeUnknown: false },
  ])("makes $tries tries on $code with $headers", async ({ status, code, headers, tries, outcomeUnknown }) => {
    const { url, seen } = await localHttp((_, response) => refuse(response, status, code, headers));
    const error = await failure(createClient({ url, retries: 1 }).events.publish(event));
    expect(error).toBeInstanceOf(InturnError);
    expect(error).toMatchObject({ status, code, outcomeUnknown, message: "The reason.", problem: { code } });
    expect(seen).toHaveLength(tries);
  });

  it("remembers a lost answer when a later try is refused", async () => {
    const { url } = await localHttp((_, response, count) =>
      count === 1 ? response.destroy() : refuse(response, 404, "not_found"),
    );
    await expect(createClient({ url }).webhooks.delete("w")).rejects.toMatchObject({
      code: "not_found",
      outcomeUnknown: true,
    });
  });

  it("knows that a refused connection did nothing", async () => {
    const client = createClient({ url: `http://127.0.0.1:${await freePort()}`, retries: 0 });
    await expect(client.events.publish(event)).rejects.toMatchObject({
      code: "connection_failed",
      outcomeUnknown: false,
    });
  });
});

describe("giving up", () => {
  it("times out on a body that never ends", async () => {
    const { url } = await localHttp((_, response) => response.writeHead(200).write("{"));
    await expect(createClient({ url }).me({ timeoutMs: 50, retries: 0 })).rejects.toMatchObject({ code: "timeout" });
  });

  it("throws the signal's reason, and does not try again", async () => {
    const controller = new AbortController();
    const { url, seen } = await localHttp(() => controller.abort("enough"));
    await expect(createClient({ url }).me({ signal: controller.signal })).rejects.toBe("enough");
    expect(seen).toHaveLength(1);
  });

  it("names a redirect in place of following it", async () => {
    const { url, seen } = await localHttp((_, response) => response.writeHead(301, { location: "/moved" }).end());
    await expect(createClient({ url }).events.publish(event)).rejects.toThrow("redirects to /moved");
    expect(seen).toHaveLength(1);
  });

  it("does not take another site's page for an answer", async () => {
    const { url } = await localHttp((_, response) =>
      response.writeHead(200, { "content-type": "text/html" }).end("<p>"),
    );
    await expect(createClient({ url }).me()).rejects.toMatchObject({ code: "unexpected_response", status: 200 });
  });
});

describe("what it refuses to send", () => {
  it("keeps an id within its path segment", async () => {
    const { url, seen } = await localHttp();
    const client = createClient({ url: `${url}/base/` });
    for (const id of ["", ".", "..", undefined])
      await expect(client.webhooks.delete(id)).rejects.toThrow("not a valid id");
    await client.webhooks.delete("a/b?c #");
    expect(seen.map((request) => request.url)).toEqual(["/base/v1/webhooks/a%2Fb%3Fc%20%23"]);
  });

  it("refuses a missing org, a bad address, and a broken key without quoting it", () => {
    const url = "http://127.0.0.1";
    expect(() => createClient({ url }).forOrg(undefined)).toThrow("uid");
    expect(() => createClient({ url: "localhost:7117" })).toThrow("http or https URL");
    expect(() => createClient({ url, apiKey: "top\nsecret" })).toThrow(
      /^The API key must be one line of printable ASCII, and not empty\.$/,
    );
  });

  it("takes as JSON text one whole value, in the place of data", async () => {
    expect(() => jsonText('1,"org":"other"')).toThrow(SyntaxError);
    const nested = { type: "a.b", data: { inner: jsonText("1") } };
    await expect(createClient({ url: "http://127.0.0.1" }).events.publish(nested)).rejects.toThrow("whole of a `data`");
  });
});
