import { LRUCache } from "lru-cache";
import { Problem } from "../protocol/problem.js";
import { TokenBucket } from "../rules/token-bucket.js";

/** Gives a function that throws once its key has passed so many a second. `what` names the limit. */
export function createRateLimit(perSecond: number, what: string): (key: string | number) => void {
  const buckets = new LRUCache<string | number, TokenBucket>({ max: 10_000 });
  return (key) => {
    const now = performance.now();
    const bucket = buckets.get(key) ?? new TokenBucket(perSecond, now);
    buckets.set(key, bucket);
    if (bucket.take(now) > 0)
      throw new Problem("rate_limited", `The limit is ${perSecond} ${what}. Try again in a second.`);
  };
}
