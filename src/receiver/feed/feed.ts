import { type Client, createClient } from "../../client/index.js";
import { stringifyWithData } from "../../protocol/raw-json.js";
import { parseMicros } from "../../protocol/time.js";
import { readPatterns } from "../handling/handlers.js";
import { invalidOption } from "../verify/errors.js";

export interface FeedOptions {
  /** The sender's base address, such as `https://hooks.example.com`. */
  url: string;
  /** An API key with the scope `events:read`. */
  key: string | undefined;
  /** Read only what this webhook subscribes to. Default: the receiver's `webhookId`. */
  webhookId?: string | undefined;
  /** Read only these types. Default: the handlers' patterns. */
  types?: readonly string[] | undefined;
  /** Where to start. Default: when the inbox was created. A new value reads the feed again from there. */
  since?: string | Date | undefined;
  /** The org's uid; needed only with an operator's key. */
  org?: string | undefined;
}

export interface FeedPage {
  events: { text: string; json: unknown }[];
  cursor: string | undefined;
  more: boolean;
}

const PAGE_EVENTS = 500;

function readSince(since: FeedOptions["since"]): string | undefined {
  if (since === undefined) return undefined;
  const text: string | null = since instanceof Date ? since.toJSON() : since.trim();
  if (text && parseMicros(text) !== undefined) return text;
  throw invalidOption("`since` must be a date, or a time with its zone, such as 2026-10-20T08:00:00Z.");
}

/** Reads the sender's feed, keeping each event's data as text. */
export class Feed {
  readonly url: string;
  readonly since: string | undefined;
  private readonly types: string[] | undefined;
  private readonly client: Client;

  constructor(private readonly options: FeedOptions) {
    if (!options.key?.trim()) throw invalidOption("The feed's API key is not set. It needs the scope events:read.");
    this.url = options.url;
    this.since = readSince(options.since);
    this.types = options.types && readPatterns(options.types);
    try {
      this.client = createClient({ url: options.url, apiKey: options.key, org: options.org });
    } catch (error) {
      throw invalidOption(`The feed cannot be read: ${(error as Error).message}`);
    }
  }

  async readPage(since: string, cursor: string | undefined, handled: string[], signal: AbortSignal): Promise<FeedPage> {
    const filters = { created_since: since, webhook_id: this.options.webhookId, type: this.types ?? handled };
    const page = await this.client.events.list({ ...filters, cursor, limit: PAGE_EVENTS }, { signal });
    const events = page.data.map(({ data_text, ...json }) => ({
      text: stringifyWithData({ ...json, data: undefined }, data_text),
      json,
    }));
    return { events, cursor: page.next_cursor ?? cursor, more: page.has_more };
  }

  async readData(id: string): Promise<string> {
    return (await this.client.events.get(id)).data_text;
  }
}
