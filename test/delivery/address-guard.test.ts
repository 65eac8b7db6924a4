import { describe, expect, onTestFinished, test, vi } from "vitest";
import { AddressGuard, networkProblem } from "#dist/delivery/network/address-guard";
import { parseTargetUrl } from "#dist/delivery/network/target-url";
import { PUBLIC_ADDRESS } from "./transport-support.js";

const NAMES = {
  "public.example": [PUBLIC_ADDRESS],
  "mixed.example": ["fe80::1", PUBLIC_ADDRESS],
  "inner.example": ["10.1.2.3"],
};

function check(url, { allowPrivate = false, ...options }: any = {}) {
  const resolve = async (name) => NAMES[name] ?? [];
  const guard = new AddressGuard({ allowNetworks: ["10.1.0.0/16"], allowHttp: false, resolve, ...options });
  return guard.checkAtRegistration(parseTargetUrl(url).url, allowPrivate);
}

describe("registration", () => {
  test.each(
    `127.1 0x7f.1 2130706433 0177.0.0.1 127.0.0.1. ①②⑦.0.0.1 0 10.1.0.1 172.16.0.1 192.168.0.1 169.254.169.254 100.64.0.1
    192.0.0.1 192.0.2.1 192.88.99.1 198.18.0.1 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255 168.63.129.16
    [::] [::1] [::ffff:127.0.0.1] [::127.0.0.1] [::ffff:0:7f00:1] [64:ff9b::7f00:1] [64:ff9b:1::1] [2002:7f00:1::] [2001::1]
    [2001:db8::1] [3fff::1] [4000::1] [fc00::1] [fe80::1] [fec0::1] [ff02::1] inner.example`.split(/\s+/),
  )("%s is refused, without naming an address", async (host) => {
    const { problem } = await check(`https://${host}/`);
    expect(problem).toMatch(/^\D+private\D+inturn dev\D+inturn listen\D+$/);
  });

  test.each(["localhost", "localhost.", "LOCALHOST", "app.localhost"])("%s is refused", async (host) => {
    expect((await check(`https://${host}/`, { resolve: undefined })).problem).toMatch(/loopback/);
  });

  test.each([PUBLIC_ADDRESS, "[2606:2800::1]", "public.example", "mixed.example"])("%s passes", async (host) => {
    expect(await check(`https://${host}/`)).toEqual({});
  });

  test.each([
    ["https://inner.example", { allowPrivate: true }, undefined],
    ["http://inner.example", { allowPrivate: true }, undefined],
    ["http://[::ffff:10.1.2.3]", { allowPrivate: true }, undefined],
    ["https://10.2.0.1", { allowPrivate: true }, "private,"],
    ["https://inner.example", { allowPrivate: true, allowNetworks: [] }, "private,"],
    ["http://public.example", { allowPrivate: true }, "must use https"],
    ["http://unknown.example", {}, "must use https"],
    ["http://public.example", { allowHttp: true }, undefined],
    ["http://inner.example", { allowHttp: true }, "private,"],
  ])("%s with %j", async (url, options, problem) => {
    expect(await check(url, options)).toEqual(problem ? { problem: expect.stringContaining(problem) } : {});
  });

  test.each([
    ["is unknown", async () => []],
    ["fails", () => Promise.reject(new Error("failed"))],
    ["hangs", () => new Promise(() => {})],
  ])("a name that %s passes with a warning", async (_name, resolve) => {
    vi.useFakeTimers();
    onTestFinished(() => void vi.useRealTimers());
    const verdict = check("https://new.example", { resolve });
    await vi.advanceTimersByTimeAsync(2000);
    expect(await verdict).toEqual({ warning: expect.stringContaining("does not resolve yet") });
  });

  test("search domains are tried only for orgs that may reach private networks", async () => {
    const resolve = vi.fn(async () => []);
    for (const allowPrivate of [false, true]) await check("https://billing", { resolve, allowPrivate });
    expect(resolve.mock.calls).toEqual([
      ["billing", false],
      ["billing", true],
    ]);
  });
});

test("networks are CIDRs or single addresses, in their plain spelling", () => {
  for (const good of ["10.0.0.0/8", " fd00::/8 ", "127.0.0.1", "0.0.0.0/0"])
    expect(networkProblem(good)).toBeUndefined();
  for (const bad of ["", "10/8", "010.0.0.0/8", "10.0.0.0/33", "10.0.0.0/", "::/129", "localhost"]) {
    expect(networkProblem(bad)).toContain("is not a network");
  }
});

describe("URLs", () => {
  test("credentials are taken out, and hidden", () => {
    expect(parseTargetUrl(" HTTPS://token:100%@Example.com:443/a#b ")).toEqual({
      url: "https://example.com/a",
      display: "https://***:***@example.com/a",
      authorization: `Basic ${btoa("token:100%")}`,
    });
    expect(parseTargetUrl("https://example.com")).toEqual({
      url: "https://example.com/",
      display: "https://example.com/",
    });
  });

  test("2,048 characters are the limit, also once encoded", () => {
    const padded = (length, filler) => parseTargetUrl("https://example.com/".padEnd(length, filler));
    expect(padded(2048, "a").url).toHaveLength(2048);
    for (const { problem } of [padded(2049, "a"), padded(1000, "ą")]) expect(problem).toContain("2048");
  });

  test.each([
    ["example.com/hooks", "must start with https://"],
    ["ftp://example.com", "must start with https://"],
    ["https://", "no valid host"],
    ["https://example.com:0", "no valid host"],
    ["https://u:p#x@example.com", "percent-encode"],
    ["https://example.com/a\nhttps://example.com/b", "line break"],
    ["https://***:***@example.com", "in place of its credentials"],
  ])("%j is refused", (text, problem) => {
    expect(parseTargetUrl(text)).toEqual({ problem: expect.stringContaining(problem) });
  });
});
