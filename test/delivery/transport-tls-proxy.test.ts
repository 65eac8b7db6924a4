import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer as createHttp2Server, createSecureServer } from "node:http2";
import { createServer as createHttpsServer } from "node:https";
import { connect, createServer, Socket } from "node:net";
import { promisify } from "node:util";
import { Worker } from "node:worker_threads";
import { beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { type Authority, createAuthority } from "../support/certificates.js";
import { freePort } from "../support/ports.js";
import { programs } from "../support/programs.js";
import { httpReceiver, listen, PUBLIC_ADDRESS, sender } from "./transport-support.js";

const resolve = async () => ["127.0.0.1"];

/** Tunnels to the loopback port asked for, whatever the address, unless it is given a refusal. */
async function startProxy({
  refusal = "" as string | ((authority: string) => string),
  server = createHttpServer() as any,
} = {}) {
  const requests: object[] = [];
  server.on("connect", (request, socket) => {
    requests.push({ url: request.url, authorization: request.headers["proxy-authorization"] });
    const refused = typeof refusal === "string" ? refusal : refusal(request.url);
    if (refused) return socket.end(`HTTP/1.1 ${refused}\r\n\r\n`);
    const upstream = connect(Number(request.url.split(":").at(-1)), "127.0.0.1", () => {
      socket.write("HTTP/1.1 200 Connection established\r\n\r\n");
      socket.pipe(upstream).pipe(socket);
    });
    upstream.on("error", () => socket.destroy());
  });
  const { port } = await listen(server);
  return { requests, port, proxyUrl: `http://user:p%40ss@127.0.0.1:${port}` };
}

describe.skipIf(!programs.OpenSSL)("TLS", () => {
  let authority: Authority;
  const credentials = () => authority.host;
  const trusting = (options = {}) => sender({ resolve, ca: authority.ca, ...options });

  beforeAll(() => {
    authority = createAuthority();
    return authority.remove;
  });

  function httpsReceiver(options = {}) {
    return listen(
      createHttpsServer({ ...credentials(), ...options }, ({ socket, headers }: any, response) => {
        response.setHeader("connection", "close");
        response.end(
          `${socket.servername} ${headers.host.split(":")[0]} ${socket.isSessionReused() ? "resumed" : "new"}`,
        );
      }),
    );
  }

  test.each(["TLSv1.2", "TLSv1.3"])("%s names the host, and resumes its session", async (maxVersion) => {
    const url = `https://hooks.example:${(await httpsReceiver({ maxVersion })).port}/`;
    const { send } = trusting();
    expect((await send(url)).responseBody).toBe("hooks.example hooks.example new");
    expect((await send(url)).responseBody).toMatch(/ resumed$/);
  });

  test.each(["TLSv1.2", "TLSv1.3"])("%s refuses another host's certificate every time", async (maxVersion) => {
    const { port } = await httpsReceiver({ maxVersion });
    const { send } = trusting();
    expect((await send(`https://hooks.example.:${port}/`)).statusCode).toBe(200);
    for (const host of ["other.example", "other.example", "127.0.0.1"]) {
      expect((await send(`https://${host}:${port}/`)).error).toBe("The TLS certificate is for another host name.");
    }
  });

  test("a private authority is trusted only through NODE_EXTRA_CA_CERTS", async () => {
    const url = `https://localhost:${(await httpsReceiver()).port}/`;
    expect((await sender().send(url)).error).toMatch(/not from a trusted authority/);
    const script = `
      import { AddressGuard } from "#dist/delivery/network/address-guard";
      import { Transport } from "#dist/delivery/destinations/http/transport";
      const guard = new AddressGuard({ allowNetworks: ["127.0.0.1"], allowHttp: false });
      const transport = new Transport({ guard, timeoutMs: 10000, maxIdleSockets: 1 });
      const answer = await transport.send(transport.target("${url}", true), { headers: [], body: Buffer.from("{}") });
      process.stdout.write(answer.error ?? answer.responseBody);`;
    const env = { NODE_EXTRA_CA_CERTS: authority.path("ca.pem") };
    const { stdout } = await promisify(execFile)(process.execPath, ["--input-type=module", "-e", script], { env });
    expect(stdout).toBe("localhost localhost new");
  });

  test("a reused connection that closes gets its resend", async () => {
    let count = 0;
    const server = createHttpsServer(credentials(), ({ socket }, response) =>
      count++ === 1 ? socket.end() : response.end(),
    );
    const { port, sockets } = await listen(server);
    const { send } = trusting();
    for (const _ of [1, 2, 3]) expect((await send(`https://hooks.example:${port}/`)).statusCode).toBe(200);
    expect(sockets).toHaveLength(2);
  });

  test("a connection is reused when the answer is there before the write is reported done", async () => {
    // In another thread, so that it can answer while this one is held up.
    const answered = new Int32Array(new SharedArrayBuffer(4));
    const receiver = new Worker(
      `const { parentPort, workerData: { answered, ...credentials } } = require("node:worker_threads");
      const server = require("node:https").createServer(credentials, ({ socket }, response) =>
        response.end(String(socket.remotePort), () => Atomics.store(answered, 0, 1) && Atomics.notify(answered, 0)));
      server.listen(0, "127.0.0.1", () => parentPort.postMessage(server.address().port));`,
      { eval: true, workerData: { answered, ...credentials() } },
    );
    onTestFinished(async () => void (await receiver.terminate()));
    const [port] = await once(receiver, "message");
    const { send } = trusting();
    const ports = new Set();
    for (let count = 0; count < 20; count++) {
      Atomics.store(answered, 0, 0);
      const sending = send(`https://hooks.example:${port}/`);
      process.nextTick(() => Atomics.wait(answered, 0, 0, 50));
      ports.add((await sending).responseBody);
    }
    expect([...ports]).toEqual([expect.stringMatching(/^\d+$/)]);
  });

  test("a port that speaks plain http is named", async () => {
    const { port } = await httpReceiver(() => {});
    expect((await trusting().send(`https://hooks.example:${port}/`)).error).toMatch(/does not speak TLS/);
  });

  const OLD = { minVersion: "TLSv1", maxVersion: "TLSv1.1", ciphers: "DEFAULT@SECLEVEL=0" };
  test.each([
    ["only HTTP/2", () => listen(createSecureServer(credentials())), /only HTTP\/2/],
    ["only TLS 1.1", () => httpsReceiver(OLD), /older than 1\.2/],
    ["a client certificate", () => httpsReceiver({ requestCert: true }), /wants a client certificate/],
    ["one over TLS 1.2", () => httpsReceiver({ requestCert: true, maxVersion: "TLSv1.2" }), /wants a client cert/],
  ])("a receiver that takes %s is explained", async (_name, start, words) => {
    expect((await trusting().send(`https://hooks.example:${(await start()).port}/`)).error).toMatch(words);
  });

  test("a receiver of HTTP/2 without TLS is explained", async () => {
    expect((await sender().send((await listen(createHttp2Server())).url)).error).toMatch(/only HTTP\/2/);
  });

  test("the deadline covers the handshake", async () => {
    const silent = await listen(createServer((socket) => socket.resume()));
    expect((await trusting({ timeoutMs: 500 }).send(`https://hooks.example:${silent.port}/`)).error).toMatch(
      /TLS handshake/,
    );
    await silent.closed();
  });

  test.each(["http", "https"])("an %s proxy gets the checked address, and the receiver the name", async (scheme) => {
    const { port } = await httpsReceiver();
    const proxy = await startProxy(scheme === "https" ? { server: createHttpsServer(credentials()) } : {});
    const { send } = trusting({
      proxyUrl: `${scheme}://user:p%40ss@localhost:${proxy.port}`,
      resolve: async (name) => (name === "localhost" ? ["127.0.0.1"] : ["10.0.0.1", PUBLIC_ADDRESS]),
      dial: (address, dialled) => {
        expect([address, dialled]).toEqual(["127.0.0.1", proxy.port]);
        return connect(dialled, "127.0.0.1");
      },
    });
    const sendTo = (host) => send(`https://${host}:${port}/`, { allowPrivate: false });
    expect((await sendTo("hooks.example")).responseBody).toBe("hooks.example hooks.example new");
    expect(proxy.requests).toEqual([{ url: `${PUBLIC_ADDRESS}:${port}`, authorization: `Basic ${btoa("user:p@ss")}` }]);
    expect((await sendTo("other.example")).error).toMatch(/another host name/);
  });
});

describe("a proxy", () => {
  test("tunnels plain http, keeps the tunnel, and keeps its credentials from the receiver", async () => {
    const { port } = await httpReceiver(({ headers }, response) => response.end(Object.keys(headers).join()));
    const { proxyUrl, requests } = await startProxy();
    const { send } = sender({ proxyUrl });
    for (const _ of [1, 2]) {
      expect((await send(`http://[::1]:${port}/`)).responseBody).toBe("host,connection,content-length");
    }
    expect(requests).toMatchObject([{ url: `[::1]:${port}` }]);
  });

  test("is never asked for a forbidden address", async () => {
    const { proxyUrl, requests } = await startProxy();
    const answer = await sender({ proxyUrl, resolve }).send("https://hooks.example/", { allowPrivate: false });
    expect(answer).toMatchObject({ error: expect.stringMatching(/private/), ownFault: false });
    expect(requests).toEqual([]);
  });

  const refusing = (refusal) => async () => ({ proxyUrl: (await startProxy({ refusal })).proxyUrl });
  test.each([
    ["is down", true, async () => ({ proxyUrl: `http://user:p%40ss@127.0.0.1:${await freePort()}` })],
    ["does not resolve", true, async () => ({ proxyUrl: "http://proxy.example", resolve: async () => [] })],
    ["never accepts", true, async () => ({ proxyUrl: "http://127.0.0.1", timeoutMs: 50, dial: () => new Socket() })],
    ["hangs up", true, async () => ({ proxyUrl: (await listen(createServer((socket) => socket.end()))).url })],
    ["wants other credentials", true, refusing("407 Who")],
    ["is overloaded", true, refusing("429 Later")],
    ["denies the host as Smokescreen does", false, refusing("407 No\r\nX-Smokescreen-Error: denied")],
    ["forbids the host", false, refusing("403 No")],
    ["cannot reach the host", false, refusing("503 Down")],
  ])("that %s is the sender's fault: %s", async (_name, ownFault, options) => {
    const answer = await sender(await options()).send("https://127.0.0.1/");
    expect(answer).toMatchObject({ statusCode: null, error: expect.stringContaining("proxy"), ownFault });
    expect(answer.error).not.toMatch(/127\.|user|p(@|%40)ss|example/);
  });

  test.each(["407 No", "400 No"])("that answers %s fails the attempt only while it serves others", async (status) => {
    const { port, url } = await httpReceiver((_request, response) => response.end());
    const denied = `http://127.0.0.2:${port}/`;
    let isRefusingAll = false;
    const refusal = (authority) => (isRefusingAll || denied.includes(authority) ? status : "");
    const { send } = sender({ proxyUrl: (await startProxy({ refusal })).proxyUrl });
    expect(await send(url)).toMatchObject({ statusCode: 200 });
    expect(await send(denied)).toMatchObject({ error: expect.stringMatching(/does not allow/), ownFault: false });
    isRefusingAll = true;
    expect(await send(denied)).toMatchObject({ error: expect.stringMatching(/proxy refused/), ownFault: true });
  });

  test("that waits for a hanging host leaves the time-out to the webhook", async () => {
    const proxy = await listen(createServer((socket) => socket.resume()));
    const answer = await sender({ proxyUrl: proxy.url, timeoutMs: 500 }).send("https://127.0.0.1/");
    expect(answer).toMatchObject({ error: expect.stringMatching(/connection to open/), ownFault: false });
    await proxy.closed();
  });

  test("of another kind is refused at the start", () => {
    expect(() => sender({ proxyUrl: "socks5://proxy.example" })).toThrow("must be http or https");
  });
});
