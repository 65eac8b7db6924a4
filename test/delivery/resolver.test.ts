import { createSocket } from "node:dgram";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { createResolver } from "#dist/delivery/network/resolver";

const A = 1;
const [SERVER_FAILURE, NO_SUCH_NAME] = [2, 3];

/** A resolver on a loopback name server. `answer` gives an IPv4 address, the bytes of an IPv6 one, an error code, or nothing to stay silent. */
async function resolverWith(answer, { hosts = "", resolvConf = "" } = {}) {
  const asked: string[] = [];
  const server = createSocket("udp4").on("message", async (query, peer) => {
    const labels: string[] = [];
    let at = 12;
    for (; query[at] > 0; at += query[at] + 1) labels.push(query.toString("latin1", at + 1, at + 1 + query[at]));
    const [name, type] = [labels.join("."), query.readUInt16BE(at + 1)];
    if (type === A) asked.push(name);
    const result = await answer(name, type);
    if (result === undefined) return;
    const bytes = type === A ? typeof result === "string" && result.split(".").map(Number) : result;
    const found = Array.isArray(bytes);
    const header = [query[0], query[1], 0x81, 0x80 | (Number(result) || 0), 0, 1, 0, Number(found), 0, 0, 0, 0];
    const record = found ? [0xc0, 12, 0, type, 0, 1, 0, 0, 0, 0, 0, bytes.length, ...bytes] : [];
    server.send(Buffer.from([...header, ...query.subarray(12, at + 5), ...record]), peer.port, peer.address);
  });
  await once(server.bind(0, "127.0.0.1"), "listening");
  const folder = mkdtempSync(join(tmpdir(), "inturn-resolver-"));
  onTestFinished(() => {
    server.close();
    rmSync(folder, { recursive: true });
  });
  const files = { hostsFile: join(folder, "hosts"), resolvConf: join(folder, "resolv.conf") };
  if (hosts) writeFileSync(files.hostsFile, hosts);
  if (resolvConf) writeFileSync(files.resolvConf, resolvConf);
  return { asked, resolve: createResolver({ ...files, servers: [`127.0.0.1:${server.address().port}`] }) };
}

test("fifty hanging look-ups hold up no other", async () => {
  const { resolve, asked } = await resolverWith((name) => (name === "good.test" ? "192.0.2.1" : undefined));
  let settled = 0;
  for (let count = 0; count < 50; count++) resolve(`hang${count}.test`, false).catch(() => settled++);
  await expect.poll(() => new Set(asked).size).toBe(50);
  expect(await resolve("good.test", false)).toEqual(["192.0.2.1"]);
  expect(settled).toBe(0);
});

test("a server that ignores IPv6 queries still gives its IPv4 answer, to every caller from one query", async () => {
  const { resolve, asked } = await resolverWith((_name, type) => (type === A ? "192.0.2.1" : undefined));
  expect(await Promise.all([resolve("a.test", false), resolve("a.test.", false)])).toEqual([
    ["192.0.2.1"],
    ["192.0.2.1"],
  ]);
  expect(asked).toEqual(["a.test"]);
});

test.each([0, NO_SUCH_NAME])(
  "an IPv6 address that comes well after an empty IPv4 answer (code %i) is used",
  async (code) => {
    const { resolve } = await resolverWith((_name, type) => (type === A ? code : delay(90, [...Array(15).fill(0), 1])));
    expect(await resolve("a.test", false)).toEqual(["::1"]);
  },
);

test("an IPv6 address that comes well after an IPv4 one is kept too", async () => {
  const { resolve } = await resolverWith((_name, type) =>
    type === A ? "10.0.0.1" : delay(90, [...Array(15).fill(0), 1]),
  );
  expect(await resolve("a.test", false)).toEqual(["10.0.0.1", "::1"]);
});

test("a slow answer is waited for, from a name server that is usually quick", async () => {
  const { resolve } = await resolverWith((name) => (name === "slow.test" ? delay(1200, "192.0.2.1") : NO_SUCH_NAME));
  for (let count = 0; count < 8; count++) await resolve(`quick${count}.test`, false);
  expect(await resolve("slow.test", false)).toEqual(["192.0.2.1"]);
});

test("the hosts file and localhost need no name server", async () => {
  const hosts = "# 192.0.2.9 app\r\n192.0.2.1\tdb App # other\r\n2001:db8::1 app\r\n";
  const { resolve, asked } = await resolverWith(() => NO_SUCH_NAME, { hosts });
  expect(await resolve("app", false)).toEqual(["192.0.2.1", "2001:db8::1"]);
  expect(await resolve("localhost.", false)).toEqual(["127.0.0.1", "::1"]);
  expect(await resolve("other", false)).toEqual([]);
  expect(asked).toEqual(["other"]);
});

test.each([
  ["billing.prod", true, ["billing.prod.ns.svc.test", "billing.prod.svc.test"], ["192.0.2.1"]],
  ["a.b.test", true, ["a.b.test", "a.b.test.ns.svc.test", "a.b.test.svc.test"], []],
  ["billing.prod.", true, ["billing.prod"], []],
  ["billing.prod", false, ["billing.prod"], []],
])("%s with search %s follows resolv.conf", async (name, search, queries, addresses) => {
  const answer = (asked) => (asked === "billing.prod.svc.test" ? "192.0.2.1" : NO_SUCH_NAME);
  const { resolve, asked } = await resolverWith(answer, {
    resolvConf: "search ns.svc.test svc.test\noptions ndots:2\n",
  });
  expect(await resolve(name, search)).toEqual(addresses);
  expect(asked).toEqual(queries);
});

test("a failure of the name's servers is the webhook's, and is not remembered", async () => {
  let result: number | string = SERVER_FAILURE;
  const { resolve } = await resolverWith(() => result);
  await expect(resolve("a.test", false)).rejects.toMatchObject({
    ownFault: false,
    message: expect.stringMatching(/ESERVFAIL/),
  });
  result = "192.0.2.1";
  expect(await resolve("a.test", false)).toEqual(["192.0.2.1"]);
});

test("a name server that is down is the sender's fault", async () => {
  const socket = createSocket("udp4");
  await once(socket.bind(0, "127.0.0.1"), "listening");
  const resolve = createResolver({ servers: [`127.0.0.1:${socket.address().port}`] });
  await once(socket.close(), "close");
  await expect(resolve("a.test", false)).rejects.toMatchObject({ ownFault: true });
});
