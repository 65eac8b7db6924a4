import type { Workload } from "./flow.js";

// A prime, so that every webhook meets every object.
const common = { eventBytes: 1024, objects: 9973, batch: 1, publishers: 64 };

export const A: Workload = { ...common, family: "a", groups: 100, fanOut: 1 };
export const A_IN_BATCHES: Workload = { ...A, batch: 100, publishers: 8 };
export const B: Workload = { ...common, family: "b", groups: 1, fanOut: 20 };
export const ONE_WEBHOOK: Workload = { ...common, family: "c", groups: 1, fanOut: 1 };

/** For filling a store as fast as the API allows. */
export const IN_BULK = { batch: 1000, publishers: 3 };
