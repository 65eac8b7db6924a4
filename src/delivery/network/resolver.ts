// dns.lookup holds one of libuv's four threads for as long as a name hangs. This resolver queries the
// name servers from the event loop instead, and so applies the hosts file and search domains itself.

import { Resolver } from "node:dns/promises";
import { readFile } from "node:fs/promises";
import { isIP } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { errorCode, SendError } from "./send-errors.js";

/** Gives a name's addresses, or none if it does not exist. `search` also tries the machine's search domains. */
export type Resolve = (name: string, search: boolean) => Promise<string[]>;

export interface ResolverSources {
  hostsFile?: string;
  resolvConf?: string;
  /** In place of the machine's name servers. */
  servers?: string[];
}

const HOSTS_FILE = process.platform === "win32" ? `${process.env.SystemRoot}/System32/drivers/etc/hosts` : "/etc/hosts";
const CACHE_MS = 5000;
/**
 * Some name servers never answer for IPv6, so beside IPv4 addresses that answer is awaited only briefly. It gets a
 * distant round trip, since the guard may refuse the IPv4 ones, or this machine may have no route to them.
 */
const IPV6_WAIT_MS = 300;

/** Keeps an answer briefly and shares it while it is awaited. Failures are not kept. */
function cached<T extends object>(max: number, load: (key: string) => Promise<T>): (key: string) => Promise<T> {
  const cache = new LRUCache<string, T>({ max, ttl: CACHE_MS, ignoreFetchAbort: true, fetchMethod: load });
  return (key) => cache.forceFetch(key);
}

async function readWords(path: string): Promise<string[][]> {
  const text = await readFile(path, "utf8").catch((error) => {
    if (["ENOENT", "EACCES"].includes(errorCode(error))) return "";
    throw error;
  });
  return text.split("\n").map((line) =>
    line
      .replace(/[#;].*/, "")
      .trim()
      .toLowerCase()
      .split(/\s+/),
  );
}

/** The names to ask for, in the order of resolv.conf(5). */
function searchList(name: string, resolvConf: string[][]): string[] {
  const domains = resolvConf.findLast(([key]) => key === "search" || key === "domain")?.slice(1) ?? [];
  const ndots =
    resolvConf
      .flat()
      .findLast((word) => word.startsWith("ndots:"))
      ?.slice("ndots:".length) ?? 1;
  const searched = domains.filter((domain) => domain !== ".").map((domain) => `${name}.${domain}`);
  return name.split(".").length > Number(ndots) ? [name, ...searched] : [...searched, name];
}

function lookupError(error: unknown): SendError {
  const code = errorCode(error);
  if (code === "ECONNREFUSED") return new SendError("The sender cannot reach its own name server.", true);
  return new SendError(`The host name could not be looked up: its name servers failed (${code}).`);
}

type Ask = (name: string, type: "resolve4" | "resolve6") => Promise<string[]>;

/**
 * A Resolver that has had quick answers from a name server gives up on it within a second, whatever its `timeout`.
 * A name that the server has not cached can take longer, so a new Resolver, which has learned no haste, asks again.
 */
function createAsker(servers: string[] | undefined): Ask {
  function create(timeout: number): Resolver {
    const resolver = new Resolver({ timeout, tries: 1 });
    if (servers) resolver.setServers(servers);
    return resolver;
  }
  const shared = create(2000);
  return (name, type) =>
    shared[type](name).catch((error) => {
      if (errorCode(error) !== "ETIMEOUT") throw error;
      return create(5000)[type](name);
    });
}

async function query(ask: Ask, name: string): Promise<string[]> {
  let failure: SendError | undefined;
  const none = (error: unknown): string[] => {
    if (!["ENOTFOUND", "ENODATA", "EBADNAME"].includes(errorCode(error))) failure ??= lookupError(error);
    return [];
  };
  const ipv6Answer = ask(name, "resolve6").catch(none);
  const ipv4 = await ask(name, "resolve4").catch(none);
  const ipv6 = await (ipv4.length > 0 ? Promise.race([ipv6Answer, delay(IPV6_WAIT_MS, [])]) : ipv6Answer);
  if (failure && ipv4.length + ipv6.length === 0) throw failure;
  return [...ipv4, ...ipv6];
}

export function createResolver(sources: ResolverSources = {}): Resolve {
  const { hostsFile = HOSTS_FILE, resolvConf = "/etc/resolv.conf", servers } = sources;
  const ask = createAsker(servers);
  const wordsOf = cached(2, readWords);
  const addressesOf = cached(2000, (name) => query(ask, name));

  return async (written, search) => {
    const name = written.replace(/\.$/, "");
    if (name === "localhost" || name.endsWith(".localhost")) return ["127.0.0.1", "::1"];
    const hosts = await wordsOf(hostsFile);
    const listed = hosts.flatMap(([address = "", ...names]) => (names.includes(name) && isIP(address) ? address : []));
    if (listed.length > 0) return listed;

    let failure: unknown;
    for (const candidate of search && name === written ? searchList(name, await wordsOf(resolvConf)) : [name]) {
      try {
        const addresses = await addressesOf(candidate);
        if (addresses.length > 0) return addresses;
      } catch (error) {
        failure = error;
      }
    }
    if (failure) throw failure;
    return [];
  };
}
