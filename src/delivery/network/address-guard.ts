import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { createResolver, type Resolve } from "./resolver.js";
import { SendError } from "./send-errors.js";
import { type Endpoint, endpointOf } from "./target-url.js";

type Address = ipaddr.IPv4 | ipaddr.IPv6;
type Network = [Address, number];

export interface AddressGuardOptions {
  /** CIDRs that orgs marked `allow_private` may reach, also over plain http. */
  allowNetworks: string[];
  /** Allows plain http to public addresses. */
  allowHttp: boolean;
  resolve?: Resolve;
}

const REGISTRATION_LOOKUP_MS = 2000;
/** ipaddr.js calls unallocated IPv6 space unicast too. */
const GLOBAL_IPV6 = ipaddr.parseCIDR("2000::/3");
/** Azure serves each machine its platform services here, outside every special-purpose range. */
const AZURE_PLATFORM = "168.63.129.16";

const NOT_PUBLIC = "points to a private, loopback or other special-purpose address, and must point to a public one.";
const REMEDY =
  "To receive on your own machine, use `inturn dev` or `inturn listen`. " +
  "An operator can open a private network with INTURN_ALLOW_NETWORKS, to orgs marked allow_private.";

function parseNetwork(cidr: string): Network | undefined {
  const [, text = "", bits] = /^([^/%]+)(?:\/(\d{1,3}))?$/.exec(cidr.trim()) ?? [];
  // ipaddr.js alone would read 010.0.0.0 as octal, and 10/8 as 0.0.0.10/8.
  if (!isIP(text)) return undefined;
  const width = isIP(text) === 4 ? 32 : 128;
  return Number(bits ?? width) <= width ? [ipaddr.parse(text), Number(bits ?? width)] : undefined;
}

/** A single address counts as a network of one. */
export function networkProblem(cidr: string): string | undefined {
  if (parseNetwork(cidr)) return undefined;
  return `${JSON.stringify(cidr)} is not a network. Write it like 10.0.0.0/8 or fd00::/8.`;
}

function contains([base, bits]: Network, address: Address): boolean {
  return base.kind() === address.kind() && address.match(base, bits);
}

function isPublic(address: Address): boolean {
  if (address.range() !== "unicast") return false;
  return address.kind() === "ipv4" ? address.toString() !== AZURE_PLATFORM : contains(GLOBAL_IPV6, address);
}

/** Decides which addresses a webhook may reach. Its messages never name an address. */
export class AddressGuard {
  readonly resolve: Resolve;
  readonly #networks: Network[];
  readonly #allowHttp: boolean;

  constructor({ allowNetworks, allowHttp, resolve = createResolver() }: AddressGuardOptions) {
    this.resolve = resolve;
    this.#allowHttp = allowHttp;
    this.#networks = allowNetworks.map((cidr) => {
      const network = parseNetwork(cidr);
      if (!network) throw new Error(networkProblem(cidr));
      return network;
    });
  }

  /** Takes the `url` that parseTargetUrl gave. */
  async checkAtRegistration(
    url: string,
    allowPrivate: boolean,
    field = "url",
  ): Promise<{ problem?: string; warning?: string }> {
    const unresolved = {
      warning: `${field} has a host name that does not resolve yet. Deliveries will fail until it does.`,
    };
    let timer: NodeJS.Timeout | undefined;
    const tooSlow = new Promise<undefined>((resolve) => {
      timer = setTimeout(resolve, REGISTRATION_LOOKUP_MS, undefined);
    });
    const screening = this.#screen(endpointOf(new URL(url)), allowPrivate).catch(() => undefined);
    const verdict = await Promise.race([screening, tooSlow]);
    clearTimeout(timer);
    if (verdict?.refusal) return { problem: `${field} ${verdict.refusal} ${REMEDY}` };
    return verdict?.addresses.length ? {} : unresolved;
  }

  /** The addresses that a new connection may dial, at least one. The caller must dial these and not the name. */
  async addressesToDial(endpoint: Endpoint, allowPrivate: boolean): Promise<string[]> {
    const { addresses, refusal } = await this.#screen(endpoint, allowPrivate);
    if (refusal) throw new SendError(`The URL ${refusal}`);
    if (addresses.length === 0)
      throw new SendError("The host name does not resolve. Check its spelling and DNS records.");
    return addresses;
  }

  async #screen(
    { host, secure, scheme }: Endpoint,
    allowPrivate: boolean,
  ): Promise<{ addresses: string[]; refusal?: string }> {
    const notEncrypted = `uses plain ${scheme}, and must use ${scheme}s.`;
    const exempt = allowPrivate ? this.#networks : [];
    const publicAllowed = secure || this.#allowHttp;
    if (!publicAllowed && exempt.length === 0) return { addresses: [], refusal: notEncrypted };
    // Search domains lead to internal names, which other orgs must not be able to probe for.
    const found = isIP(host) ? [host] : await this.resolve(host, exempt.length > 0);
    const addresses = found.filter((text) => {
      const unmapped = ipaddr.process(text);
      return exempt.some((network) => contains(network, unmapped)) || (publicAllowed && isPublic(ipaddr.parse(text)));
    });
    if (addresses.length > 0 || found.length === 0) return { addresses };
    return { addresses, refusal: found.some((text) => isPublic(ipaddr.parse(text))) ? notEncrypted : NOT_PUBLIC };
  }
}
