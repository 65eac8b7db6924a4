import { invalidOption, VerificationError } from "./errors.js";

const DEFAULT_TOLERANCE_SECONDS = 300;
/** As seconds this is the year 5138; as milliseconds, 1973. */
const LOOKS_LIKE_MILLISECONDS = 1e11;

export interface Clock {
  /** How far the timestamp may be from now, either way. Default 300. */
  toleranceSeconds?: number | undefined;
  /** The current time, for checking a saved request. */
  now?: Date | undefined;
}

/** Refuses NaN, which would make every comparison false and so accept any age. */
export function readClock({ toleranceSeconds = DEFAULT_TOLERANCE_SECONDS, now }: Clock) {
  const seconds = Math.floor(
    (now instanceof Date ? now.getTime() : now === undefined ? Date.now() : Number.NaN) / 1000,
  );
  if (Number.isNaN(seconds)) throw invalidOption("`now` must be a valid Date.");
  if (!(toleranceSeconds >= 0)) throw invalidOption("`toleranceSeconds` must be 0 or more.");
  return { seconds, toleranceSeconds };
}

export function checkTimestamp(text: string, clock: Clock): number {
  if (!/^\d{1,20}$/.test(text)) {
    throw new VerificationError("invalid_timestamp", "The timestamp is not a whole number of Unix seconds.");
  }
  const timestamp = Number(text);
  if (timestamp >= LOOKS_LIKE_MILLISECONDS) {
    throw new VerificationError("timestamp_in_milliseconds", "The timestamp is in milliseconds. Send Unix seconds.");
  }
  const { seconds, toleranceSeconds } = readClock(clock);
  const age = seconds - timestamp;
  if (age > toleranceSeconds) {
    throw new VerificationError(
      "timestamp_too_old",
      `The timestamp is ${age} s old, and ${toleranceSeconds} s are allowed. Either the request is a replay, or a clock is wrong.`,
    );
  }
  if (-age > toleranceSeconds) {
    throw new VerificationError(
      "timestamp_too_new",
      `The timestamp is ${-age} s in the future, and ${toleranceSeconds} s are allowed. Check this machine's clock.`,
    );
  }
  return timestamp;
}
