import { setTimeout as wait } from "node:timers/promises";
import { parseRetryAfter } from "../../protocol/retry-after.js";
import { describeFailure } from "../failure.js";

interface Throttled {
  throttleRate?: number | null;
  /** The older name of `throttleRate`. */
  rateLimit?: number | null;
}

export interface SvixApplication extends Throttled {
  id: string;
  uid?: string | null;
  name: string;
  metadata?: Record<string, string>;
}

export interface SvixEndpoint extends Throttled {
  id: string;
  uid?: string | null;
  url: string;
  description: string;
  disabled?: boolean;
  filterTypes?: string[] | null;
  channels?: string[] | null;
  metadata?: Record<string, string>;
}

export interface SvixEventType {
  name: string;
  description: string;
  deprecated?: boolean;
  /** JSON Schemas by version. */
  schemas?: Record<string, Record<string, unknown>> | null;
  featureFlag?: string | null;
  featureFlags?: string[] | null;
}

/** Svix gives only the names of headers that it takes for credentials. */
export interface SvixHeaders {
  headers: Record<string, string>;
  sensitive: string[];
}

const REGIONS = ["us", "eu", "in", "ca", "au"];
/** The most that Svix allows. */
const PAGE_ITEMS = 250;
const TIMEOUT_MS = 30_000;
const MOST_FAILURES = 4;
const MOST_REFUSALS_FOR_RATE = 20;
const FIRST_PAUSE_MS = 250;
const LONGEST_PAUSE_MS = 30_000;

/** A token of Svix's hosted service names its region after a dot. */
export function svixUrlOf(token: string): string {
  const region = REGIONS.find((name) => name === token.split(".")[1]);
  return region ? `https://api.${region}.svix.com` : "https://api.svix.com";
}

class SvixRefusal extends Error {
  constructor(
    path: string,
    readonly status: number,
  ) {
    const remedy =
      status === 401 || status === 403
        ? "Set SVIX_AUTH_TOKEN to a token that may read applications and their endpoints' secrets."
        : "Check --svix-url, and try again.";
    super(`Svix answered ${status} to GET ${path}. ${remedy} Nothing was changed.`);
  }
}

/** Reads from Svix's API, and never writes. */
export class SvixApi {
  readonly #base: string;
  /** After a 429 every request waits, since they all count against one limit. */
  #resumeAt = 0;

  constructor(
    url: string,
    private readonly token: string,
  ) {
    // The error of `fetch` would quote it.
    if (!/^[!-~]+$/.test(token))
      throw new Error("SVIX_AUTH_TOKEN holds a space or another stray character. Copy it again.");
    const { origin, pathname } = new URL(url);
    this.#base = origin + pathname.replace(/(\/api\/v1)?\/*$/, "/api/v1");
  }

  applications = () => this.#list<SvixApplication>("/app");
  eventTypes = () => this.#list<SvixEventType>("/event-type", { with_content: "true" });
  endpoints = (app: SvixApplication) => this.#list<SvixEndpoint>(`/app/${encodeURIComponent(app.id)}/endpoint`);

  async details(app: SvixApplication, endpoint: SvixEndpoint) {
    const path = `/app/${encodeURIComponent(app.id)}/endpoint/${encodeURIComponent(endpoint.id)}`;
    const { key } = await this.#get<{ key: string }>(`${path}/secret`);
    const headers = await this.#get<SvixHeaders>(`${path}/headers`);
    const transformation = await this.#get<{ enabled?: boolean }>(`${path}/transformation`).catch((error) => {
      // The open-source server, and some plans, have no transformations.
      if (error instanceof SvixRefusal && (error.status === 501 || (error.status < 500 && error.status !== 429)))
        return undefined;
      throw error;
    });
    return { key, ...headers, transformed: transformation?.enabled === true };
  }

  async #list<Item>(path: string, query: Record<string, string> = {}): Promise<Item[]> {
    const items: Item[] = [];
    const search = new URLSearchParams({ limit: String(PAGE_ITEMS), ...query });
    for (;;) {
      const page = await this.#get<{ data: Item[]; done: boolean; iterator: string | null }>(path, `?${search}`);
      if (!Array.isArray(page?.data))
        throw new Error(`GET ${path} gave no list, so this is not Svix's API. Check --svix-url.`);
      items.push(...page.data);
      if (page.done) return items;
      if (!page.iterator || page.iterator === search.get("iterator")) {
        throw new Error(`Svix gave no way to the next page of ${path}. Nothing was changed.`);
      }
      search.set("iterator", page.iterator);
    }
  }

  async #get<Answer>(path: string, search = ""): Promise<Answer> {
    for (let failures = 0, refusals = 0; ; ) {
      while (Date.now() < this.#resumeAt) await wait(this.#resumeAt - Date.now());
      const backOff = Math.min(FIRST_PAUSE_MS * 2 ** (failures + refusals), LONGEST_PAUSE_MS);
      const answer = await this.#fetch(path + search);
      if (answer instanceof Error) {
        if (++failures > MOST_FAILURES) throw answer;
      } else if (answer.status === 200) {
        return parseAnswer(path, answer.text);
      } else if (answer.status === 429 && ++refusals <= MOST_REFUSALS_FOR_RATE) {
        const asked = parseRetryAfter(answer.retryAfter, Date.now()) ?? 0;
        this.#resumeAt = Math.max(this.#resumeAt, Date.now() + Math.max(asked, backOff));
        continue;
      } else if (answer.status < 500 || answer.status === 501 || ++failures > MOST_FAILURES) {
        throw new SvixRefusal(path, answer.status);
      }
      await wait(backOff);
    }
  }

  async #fetch(target: string) {
    try {
      const response = await fetch(this.#base + target, {
        headers: { accept: "application/json", authorization: `Bearer ${this.token}` },
        redirect: "manual",
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      const retryAfter = response.headers.get("retry-after") ?? undefined;
      return { status: response.status, retryAfter, text: await response.text() };
    } catch (error) {
      const cause = describeFailure((error as Error).cause ?? error);
      return new Error(`Svix cannot be reached at ${this.#base}: ${cause}. Check --svix-url. Nothing was changed.`);
    }
  }
}

function parseAnswer<Answer>(path: string, text: string): Answer {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(`GET ${path} gave no JSON, so this is not Svix's API. Check --svix-url.`);
  }
}
