import { createServer } from "node:http";
import { createServer as createHttpsServer } from "node:https";
import { text } from "node:stream/consumers";
import type { TLSSocket } from "node:tls";
import Provider from "oidc-provider";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { MINUTE, range, shareEngine } from "../delivery/engine-support.js";
import { listen } from "../delivery/transport-support.js";
import { type Authority, createAuthority } from "../support/certificates.js";
import { programs } from "../support/programs.js";
import { startSink } from "../support/sink.js";
import { destinationSuite, type Inbox } from "./suite.js";

const CLIENT = { client_id: "hooks:app", client_secret: "s3cret +/%& of the client" };

/** A real authorization server, whose tokens last ten minutes. */
async function startProvider(client = {}) {
  const server = createServer();
  const { url } = await listen(server);
  const grant = { grant_types: ["client_credentials"], redirect_uris: [], response_types: [] };
  // It warns that its defaults are not for production.
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const provider = new Provider(url, {
    clients: [{ ...CLIENT, ...grant, ...client }],
    scopes: ["hooks:write"],
    features: { clientCredentials: { enabled: true }, devInteractions: { enabled: false } },
    ttl: { ClientCredentials: 600 },
  });
  warn.mockRestore();
  const issued: string[] = [];
  provider.on("grant.success", ({ body }) => issued.push(body.access_token));
  server.on("request", provider.callback());
  const find = ({ headers }) => provider.ClientCredentials.find(headers.authorization?.replace("Bearer ", ""));
  return { issued, find, auth: { type: "oauth2", token_url: `${url}token`, ...CLIENT, scope: "hooks:write" } };
}

async function openInbox(settings: object, secret: string, accepts: (request) => unknown): Promise<Inbox> {
  const sink = await startSink(async (request) => ((await accepts(request)) ? 204 : 401));
  return {
    secret,
    servicePort: Number(new URL(sink.url).port),
    settingsAt: (port) => ({ url: `http://127.0.0.1:${port}/in`, ...settings }),
    collect: async () =>
      sink.received
        .splice(0)
        .map(({ text, headers }: any) => ({ text, attributes: { ...headers, type: headers["x-kb-event"] } })),
  };
}

destinationSuite("http", () =>
  openInbox({ headers: { "X-Key": "key-1234" } }, "key-1234", ({ headers }) => headers["x-key"]),
);

destinationSuite("http with OAuth2", async () => {
  const { auth, find } = await startProvider();
  return openInbox({ auth }, auth.client_secret, find);
});

const engine = shareEngine("sqlite");
const refusalOf = async (hook, patch: object) => {
  const { status, body } = await hook.api.request("PATCH", hook.path, patch);
  expect(status).toBe(422);
  return `${body.field}: ${body.detail}`;
};

describe("OAuth2", () => {
  test("one token serves a webhook's attempts until it nears its end, and no other webhook", async () => {
    const { auth, issued, find } = await startProvider();
    const hook = await engine.createHook({ auth, ordering: "none" });
    await hook.publish(30);
    const requests = await hook.sink.take(30);
    expect(new Set(requests.map(({ headers }) => headers.authorization))).toEqual(new Set([`Bearer ${issued[0]}`]));
    expect(await find(requests[0])).toMatchObject({ clientId: CLIENT.client_id, scope: "hooks:write" });

    await hook.patch({ description: "Changed" });
    for (const [wait, tokens] of [
      [8 * MINUTE, 1],
      [1.5 * MINUTE, 2],
    ]) {
      engine.clock.advance(wait);
      await hook.post("test");
      expect(issued).toHaveLength(tokens);
    }
    await (await engine.createHook({ auth, url: hook.sink.url }, undefined, hook.org)).post("test");
    expect(issued).toHaveLength(3);
  });

  test("a 401 fetches one new token for one resend within the attempt, and no token is stored", async () => {
    const { auth, issued } = await startProvider();
    const hook = await engine.createHook({ auth, ordering: "none" }, ({ headers }) =>
      headers.authorization === `Bearer ${issued[0]}` ? 401 : 204,
    );
    await hook.publish(5);
    expect(await hook.attempted(5)).toMatchObject(range(5).map(() => ({ status: "succeeded" })));
    expect(issued).toHaveLength(2);

    hook.sink.received.length = 0;
    hook.sink.answer = ({ headers }) => ({ status: 401, body: `Bad: ${headers.authorization}` });
    expect(await hook.post("test")).toMatchObject({ status_code: 401, response_body: "Bad: Bearer [redacted]" });
    expect(hook.sink.received).toHaveLength(2);
  });

  test("a wrong secret is a failed attempt that says so, and mending it retries at once", async () => {
    const { auth } = await startProvider();
    const hook = await engine.createHook({ auth: { ...auth, client_secret: "wrong" } });
    await hook.publish(1);
    const error = expect.stringMatching(/^No OAuth2 token.*401 \(invalid_client\)/);
    expect(await hook.attempted(1)).toMatchObject([{ status: "retrying", attempts: [{ status_code: null, error }] }]);
    expect(hook.sink.received).toEqual([]);
    await hook.patch({ auth });
    await hook.until({ backlog: 0 });
  });

  test.each([
    [410, "{}", /answered 410/],
    [302, "", /answered 302/],
    [200, "<html>", /no bearer token/],
    [200, '{"access_token":"a\\r\\nb: c"}', /no bearer token/],
    [200, '{"access_token":"abc","token_type":"DPoP"}', /no bearer token/],
  ])("a token URL that answers %i %s fails the attempt, and nothing more", async (status, body, words) => {
    const { url } = await listen(createServer((_request, response) => response.writeHead(status).end(body)));
    const hook = await engine.createHook({ auth: { type: "oauth2", token_url: url, ...CLIENT } });
    await hook.publish(1);
    const [{ attempts }] = await hook.attempted(1);
    expect(attempts[0].error).toMatch(words);
    await hook.until({ status: "active", consecutive_failures: 1 });
  });

  test("a server that wants the secret in the body gets it there, and may give a long token", async () => {
    const token = "t".repeat(9000);
    const { url } = await listen(
      createServer(async (request, response) => {
        const form = Object.fromEntries(new URLSearchParams(await text(request)));
        const isKnown = form.client_secret === CLIENT.client_secret && form.audience === "https://api.example";
        response.writeHead(isKnown ? 200 : 401).end(JSON.stringify(isKnown ? { access_token: token } : {}));
      }),
    );
    const auth = { type: "oauth2", token_url: url, ...CLIENT, audience: "https://api.example" };
    const hook = await engine.createHook({ auth });
    await hook.post("test");
    expect((await hook.sink.next()).headers.authorization).toBe(`Bearer ${token}`);
  });

  test("the secret stays only while both origins do, and the token URL passes the guard", async () => {
    const { auth } = await startProvider();
    const hook = await engine.createHook({ auth });
    const shown = (await hook.read()).auth;
    expect(shown).toEqual({ ...auth, client_secret: "[redacted]" });
    const elsewhere = (await startSink()).url;
    for (const patch of [{ url: elsewhere }, { auth: { ...shown, token_url: elsewhere } }])
      expect(await refusalOf(hook, patch)).toMatch(/^auth.client_secret: .*given again/);
    expect(await refusalOf(hook, { headers: { Authorization: "x" } })).toMatch(/^auth: /);
    expect(await refusalOf(hook, { auth: { ...auth, token_url: "http://u:p@127.0.0.1/" } })).toMatch(/credentials/);
    await hook.patch({ url: `${hook.sink.url}/other`, auth: { ...shown, client_secret: undefined, scope: null } });
    expect(await hook.post("test")).toMatchObject({ ok: true });

    await engine.server.api.put(`/v1/orgs/${hook.org.uid}`, { allow_private: false });
    expect(await refusalOf(hook, { auth: { ...auth, token_url: elsewhere } })).toMatch(/^auth.token_url: .*plain http/);
    expect((await hook.patch({ auth: null })).auth).toBe(null);
  });
});

describe.skipIf(!programs.OpenSSL)("a webhook's own TLS", () => {
  let ours: Authority;
  let other: Authority;
  beforeAll(() => {
    [ours, other] = [createAuthority("Ours"), createAuthority("Other")];
    return () => [ours, other].map((authority) => authority.remove());
  });

  /** Answers with the name in the client's certificate. */
  async function startReceiver(options = {}) {
    const tls = { ...ours.host, ca: [ours.ca, other.ca], requestCert: true, ...options };
    const server = createHttpsServer(tls, ({ socket, url }, response) => {
      const name = (socket as TLSSocket).getPeerCertificate().subject.CN;
      response.end(url === "/token" ? JSON.stringify({ access_token: name }) : `${name}!`);
    });
    return `https://localhost:${(await listen(server)).port}/`;
  }

  test.each(["TLSv1.2", "TLSv1.3"])("over %s no connection or session serves other settings", async (maxVersion) => {
    const url = await startReceiver({ maxVersion });
    const answerWith = async (tls) => {
      const { response_body, error } = await (await engine.createHook({ url, tls })).post("test");
      return response_body ?? error;
    };
    expect(await answerWith({ ...ours.client, ca: ours.ca })).toBe("Ours-client!");
    expect(await answerWith({ ...other.client, ca: ours.ca })).toBe("Other-client!");
    expect(await answerWith({ ca: ours.ca })).toMatch(/wants a client certificate/);
    expect(await answerWith({ ...ours.client, ca: other.ca })).toMatch(/not from a trusted authority/);
    expect(await answerWith(null)).toMatch(/not from a trusted authority|wants a client certificate/);
  });

  test("it also serves the token URL", async () => {
    const auth = { type: "oauth2", token_url: `${await startReceiver()}token`, ...CLIENT };
    const hook = await engine.createHook({ url: await startReceiver(), auth, tls: { ...ours.client, ca: ours.ca } });
    expect(await hook.post("test")).toMatchObject({ ok: true });
  });

  test("PEM is taken as people paste it, and the key is never shown, even from a combined file", async () => {
    const { cert, key } = ours.client;
    const tls = {
      cert: (key + cert).replaceAll("\n", "\r\n"),
      key: key.replaceAll("\n", ""),
      ca: JSON.stringify(ours.ca),
    };
    const hook = await engine.createHook({ url: await startReceiver(), tls });
    const shown = (await hook.read()).tls;
    expect(shown).toEqual({ cert, key: "[redacted]", ca: ours.ca, expires_at: expect.any(String) });
    expect(Math.round((Date.parse(shown.expires_at) - Date.now()) / 86_400_000)).toBe(2);
    await hook.patch({ tls: shown });
    expect(await hook.post("test")).toMatchObject({ ok: true });
    expect(JSON.stringify(await engine.select("select * from @webhooks"))).not.toContain(key.split("\n")[1]);

    const url = await startReceiver();
    for (const [patch, words] of [
      [{ url }, /^tls.key: .*given again/],
      [{ tls: { cert: other.client.cert } }, /^tls.key: .*not the key of/],
      [{ tls: { key } }, /^tls.cert: .*required/],
      [{ tls: { cert, key: "secret" } }, /^tls.key: .*not a private key/],
      [{ tls: { cert, key: key.replaceAll("PRIVATE", "ENCRYPTED PRIVATE") } }, /passphrase/],
      [{ tls: { ca: "/etc/ssl/ca.pem" } }, /^tls.ca: .*not a certificate/],
    ] as const)
      expect(await refusalOf(hook, patch)).toMatch(words);
    await hook.patch({ url, tls });
    expect(await hook.post("test")).toMatchObject({ ok: true });
  });
});
