import type { Server } from "./contenders/server.js";
import { Flow } from "./flow.js";
import type { Trial } from "./trial.js";
import { A } from "./workloads.js";

const WORKLOAD = { ...A, family: "expiring", groups: 10, eventBytes: 200, batch: 100, publishers: 1 };
const MARKER_STEP_MS = 100;

interface FeedEvent {
  id: string;
  created_at: string;
  data: { n: number };
}

export async function firstEventSince(server: Server, millis: number) {
  const path = `/v1/webhook-events?limit=1&created_since=${new Date(millis).toISOString()}`;
  return (await server.call<{ data: FeedEvent[] }>("GET", path)).data[0];
}

/**
 * Stores delivered events at a steady pace, so that retention can later delete them at that pace, as on a server in
 * long use. They must be the store's first.
 */
export async function seedExpiringEvents(trial: Trial, server: Server, seconds: number, perSecond: number) {
  const flow = await Flow.open(trial, server, WORKLOAD);
  const startedAt = Date.now();
  const { count } = await flow.run(seconds * perSecond, perSecond);
  const endedAt = Date.now();

  const markers: FeedEvent[] = [];
  for (let event = await firstEventSince(server, startedAt); event; ) {
    markers.push(event);
    event = await firstEventSince(server, Date.parse(event.created_at) + MARKER_STEP_MS);
  }

  return {
    /** The retention time at which the oldest that is left expires now. */
    retention() {
      return `${Date.now() - (markers[0] ? Date.parse(markers[0].created_at) : endedAt)}ms`;
    },
    /** Asks by id, because an event leaves the feed before its rows are really deleted. */
    async countDeleted() {
      while (markers[0] && !(await server.has(`/v1/webhook-events/${markers[0].id}`))) markers.shift();
      return markers[0]?.data.n ?? count;
    },
  };
}
