import { LRUCache } from "lru-cache";
import type { EventDraft } from "../../rules/event-identity.js";
import type { EventSchema } from "../../rules/event-schema.js";

const MOST_NAMES = 100_000;
/** Ready for use, a schema takes about ten times its text. */
const MOST_SCHEMA_BYTES = 4 * 1024 * 1024;

/** What has been read under one version of the catalog. */
class CatalogView {
  /** By type: its schema's version and size, or null if it has none. */
  readonly schemaOf = new Map<string, { version: number; size: number } | null>();
  /** "ORG_ID TYPE" for the types that are in their orgs' catalogs. */
  readonly learned = new Set<string>();

  constructor(readonly version: number) {}
}

/** The catalog as publishing remembers it. A change to one type leaves the other types' schemas ready. */
export class CatalogCache {
  /** By "VERSION TYPE". */
  readonly schemas = new LRUCache<string, EventSchema>({ maxSize: MOST_SCHEMA_BYTES });
  /** By org: what a thread has found about the SQL publishes at the front of its outbox, by their row ids. */
  readonly outboxChecks = new LRUCache<number, Map<number, EventDraft["checked"]>>({ max: 100 });
  #view = new CatalogView(-1);

  /** For when writes that it has heard of were undone. */
  forget(): void {
    this.#view = new CatalogView(-1);
  }

  at(version: number): CatalogView {
    const { schemaOf, learned } = this.#view;
    if (this.#view.version !== version || schemaOf.size + learned.size > MOST_NAMES)
      this.#view = new CatalogView(version);
    return this.#view;
  }
}
