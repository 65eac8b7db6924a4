import type { Ordering } from "../protocol/api/webhook-settings.js";
import { patternsMatching } from "../protocol/patterns.js";
import type { WireEvent } from "../protocol/wire-body.js";
import { type Filter, FilterSubject, filterWork } from "./filter.js";

export interface Subscription {
  webhookId: number;
  events: string[];
  filter: Filter | null;
  ordering: Ordering;
}

interface Subscribers {
  routes: readonly Subscription[];
  /** See `filterWork`. It is 0 if none of them has a filter. */
  work: number;
}

const MOST_REMEMBERED_ROUTES = 20_000;
/** For parsing an event, and gathering its arrays' items into sets. */
const MICROSECONDS_PER_BYTE = 0.03;

/** Finds the webhooks of one org that want an event. */
export class Router {
  readonly size: number;
  readonly #byPattern = new Map<string, { route: Subscription; place: number; work: number }[]>();
  readonly #byType = new Map<string, Subscribers>();
  #remembered = 0;

  constructor(routes: Subscription[]) {
    let size = 0;
    for (const [place, route] of routes.entries()) {
      const { events, filter } = route;
      const entry = { route, place, work: filter ? filterWork(filter) : 0 };
      for (const pattern of events)
        if (!this.#byPattern.get(pattern)?.push(entry)) this.#byPattern.set(pattern, [entry]);
      size += Math.ceil(events.length / 10 + entry.work);
    }
    this.size = size;
  }

  route(event: WireEvent): readonly Subscription[] {
    const { routes, work } = this.subscribedTo(event.type);
    if (work === 0) return routes;
    const subject = new FilterSubject(event);
    return routes.filter(({ filter }) => !filter || subject.passes(filter));
  }

  /** About how many microseconds the filters may take in `route`. They cost that even if none accepts the event. */
  workOf({ type, data }: Pick<WireEvent, "type" | "data">): number {
    const { work } = this.subscribedTo(type);
    return work && work + data.length * MICROSECONDS_PER_BYTE;
  }

  subscribedTo(type: string): Subscribers {
    let found = this.#byType.get(type);
    if (!found) {
      const entries = [...new Set(patternsMatching(type).flatMap((pattern) => this.#byPattern.get(pattern) ?? []))];
      entries.sort((a, b) => a.place - b.place);
      found = { routes: entries.map(({ route }) => route), work: entries.reduce((sum, { work }) => sum + work, 0) };
      if (this.#remembered > MOST_REMEMBERED_ROUTES) {
        this.#byType.clear();
        this.#remembered = 0;
      }
      this.#remembered += entries.length + 10;
      this.#byType.set(type, found);
    }
    return found;
  }
}
