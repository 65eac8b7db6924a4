import { parseDuration } from "../protocol/time.js";

const MOST_PAUSES = 50;
const LONGEST_PAUSE_MS = 30 * 86_400_000;

export const SCHEDULE_RULE = `must be 1 to ${MOST_PAUSES} durations from 1ms to 30d, such as 1m,5m,2h.`;

export function splitSchedule(schedule: string | readonly string[]): string[] {
  return (typeof schedule === "string" ? schedule.split(",") : schedule).map((pause) => pause.trim());
}

/** Gives the pauses in milliseconds, or nothing if the schedule breaks `SCHEDULE_RULE`. */
export function parseSchedule(schedule: string | readonly string[]): number[] | undefined {
  const pauses = splitSchedule(schedule).map((pause) => parseDuration(pause) ?? 0);
  const fits = pauses.length >= 1 && pauses.length <= MOST_PAUSES;
  return fits && pauses.every((pause) => pause > 0 && pause <= LONGEST_PAUSE_MS) ? pauses : undefined;
}
