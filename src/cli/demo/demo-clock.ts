import { type Clock, systemClock } from "../../delivery/clock.js";

const HOUR_MS = 3_600_000;

/** Starts a day ago, so that the demo's history is made of real deliveries, and is moved on until it is right. */
export class DemoClock implements Clock {
  hoursBehind = 24;
  readonly after = systemClock.after;

  now(): number {
    return Date.now() - this.hoursBehind * HOUR_MS;
  }
}
