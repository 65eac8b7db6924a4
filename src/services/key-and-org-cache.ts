import { LRUCache } from "lru-cache";
import type { Clock } from "../delivery/clock.js";
import { SCOPES } from "../protocol/access.js";
import type { Org } from "../protocol/api/orgs.js";
import { LIMITS } from "../protocol/limits.js";
import { Problem } from "../protocol/problem.js";
import { type Caller, hashToken, SETTING_ORIGIN } from "../store/access/tokens.js";
import type { Store } from "../store/store.js";
import { createKeyUseRecorder } from "./key-use.js";
import { createRateLimit } from "./rate-limit.js";

/** So a revocation on another server takes effect here within a second. */
const FRESH_MS = 750;

export function operatorNamed(name: string, origin: string | null): Caller {
  return {
    id: origin ?? name,
    kind: "key",
    origin,
    name,
    role: "operator",
    scopes: SCOPES,
    org: null,
    expiresAt: null,
    keyExpiresAt: null,
    allowKeys: true,
  };
}

/** Finds who a token belongs to and which org a uid names, with a short memory so that publishing need not ask. */
export class KeyAndOrgCache {
  readonly #cache = new LRUCache<string, { askedAt: number; answer: Promise<unknown> }>({ max: 20_000 });
  /** Operators whose keys live in this process only, by the hash of their key. */
  readonly #builtIn = new Map<string, Caller>();
  readonly #limitRequests = createRateLimit(LIMITS.requestsPerSecond, "requests a second for each org key");
  readonly #noteUse: ReturnType<typeof createKeyUseRecorder>;

  constructor(
    private readonly store: Store,
    private readonly clock: Clock,
  ) {
    this.#noteUse = createKeyUseRecorder(store);
  }

  addOperator(token: string, caller: Caller): void {
    this.#builtIn.set(hashToken(token), caller);
  }

  /** Call after each change to a key or an org. */
  forget(): void {
    this.#cache.clear();
  }

  async authenticate(token: string): Promise<Caller> {
    const hash = hashToken(token);
    const builtIn = this.#builtIn.get(hash);
    if (builtIn) return builtIn;
    const caller = await this.#remember(`key ${hash}`, () => this.store.run("findCaller", hash));
    if (!caller || this.#hasEnded(caller)) {
      throw new Problem(
        "unauthorized",
        "The key, link or session is not valid: it may be mistyped, revoked, used or expired.",
      );
    }
    // Sessions share the limit of the key that they came from, or signing in again would multiply it.
    if (caller.org) this.#limitRequests(`${caller.org.id} ${caller.origin}`);
    this.#noteUse(caller, this.clock.now());
    return caller;
  }

  /** Without a uid: the org `default`, for as long as it is the only one. `field` is where a body would name it. */
  requireOrg(uid: string | undefined, field?: string): Promise<Org> {
    return this.#findOrg(uid, field, FRESH_MS);
  }

  /** As `requireOrg`, from a memory of any age. It suits only a publish, whose org the store checks again. */
  recallOrg(uid: string | undefined, field?: string): Promise<Org> {
    return this.#findOrg(uid, field, Number.POSITIVE_INFINITY);
  }

  /** As `requireOrg`, when what is remembered has proved wrong. */
  rereadOrg(uid: string): Promise<Org> {
    return this.#findOrg(uid, undefined, 0);
  }

  async #findOrg(uid: string | undefined, field: string | undefined, freshMs: number): Promise<Org> {
    if (uid === undefined) {
      const implied = await this.#remember("implied org", () => this.store.run("findImpliedOrg"));
      if (implied) return implied;
      const places = `the \`Inturn-Org\` header${field ? `, or in \`${field}\`` : ""}`;
      throw new Problem("org_required", `There are several orgs. Name one in ${places}.`, field ?? "Inturn-Org");
    }
    const org = await this.#remember(`org ${uid}`, () => this.store.run("findOrg", uid), freshMs);
    if (org) return org;
    throw new Problem(
      "org_not_found",
      `There is no org with the uid ${JSON.stringify(uid.slice(0, 255))}${field ? `, which \`${field}\` names` : ""}. Create it with PUT /v1/orgs/{uid}.`,
      field,
    );
  }

  #hasEnded({ expiresAt, origin }: Caller): boolean {
    if (expiresAt !== null && expiresAt <= this.clock.now()) return true;
    return !!origin?.startsWith(SETTING_ORIGIN) && ![...this.#builtIn.values()].some((each) => each.origin === origin);
  }

  #remember<Found>(key: string, ask: () => Promise<Found | undefined>, freshMs = FRESH_MS): Promise<Found | undefined> {
    const now = performance.now();
    const known = this.#cache.get(key);
    if (known && now - known.askedAt < freshMs) return known.answer as Promise<Found | undefined>;
    const answer = ask();
    this.#cache.set(key, { askedAt: now, answer });
    // What is not there may be made at any moment, on another server.
    answer.then(
      (found) => found ?? this.#cache.delete(key),
      () => this.#cache.delete(key),
    );
    return answer;
  }
}
