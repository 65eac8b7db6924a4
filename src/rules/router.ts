import type { Ordering } from "../protocol/api/webhook-settings.js";
import { matchesAnyPattern } from "../protocol/patterns.js";
import type { WireEvent } from "../protocol/wire-body.js";
import { compileFilter, type Filter, type FilterSubject, filterSubject } from "./filter.js";

export interface Subscription {
  webhookId: number;
  events: string[];
  filter: Filter | null;
  ordering: Ordering;
}

export interface Route extends Subscription {
  accepts: ((subject: FilterSubject) => boolean) | undefined;
}

const MOST_REMEMBERED_TYPES = 2000;

/** Finds the webhooks of one org that want an event. */
export class Router {
  readonly #routes: Route[];
  readonly #byType = new Map<string, { routes: Route[]; filtered: boolean }>();

  constructor(subscriptions: Subscription[]) {
    this.#routes = subscriptions.map((each) => ({
      ...each,
      accepts: each.filter ? compileFilter(each.filter) : undefined,
    }));
  }

  get size(): number {
    return this.#routes.length;
  }

  route(event: WireEvent): readonly Route[] {
    const { routes, filtered } = this.subscribedTo(event.type);
    if (!filtered) return routes;
    const subject = filterSubject(event);
    return routes.filter((route) => route.accepts?.(subject) ?? true);
  }

  /** `filtered` says whether any of the routes has a filter. */
  subscribedTo(type: string): { routes: readonly Route[]; filtered: boolean } {
    let found = this.#byType.get(type);
    if (!found) {
      const routes = this.#routes.filter((route) => matchesAnyPattern(route.events, type));
      found = { routes, filtered: routes.some((route) => route.accepts) };
      if (this.#byType.size >= MOST_REMEMBERED_TYPES) this.#byType.clear();
      this.#byType.set(type, found);
    }
    return found;
  }
}
