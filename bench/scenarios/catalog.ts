import type { Scenario } from "../trial.js";
import { backupUnderLoad } from "./backup.js";
import * as comparison from "./comparison.js";
import { filtersAndSchemas, oauth2, perObjectOrder, templates, tracing } from "./controls.js";
import { backlogMemory, cpuAtRest, diskUse, largeEventMemory } from "./footprint.js";
import { importing } from "./importing.js";
import { publishInterfaces } from "./interfaces.js";
import { longReader, longRun } from "./long-running.js";
import { hangingWebhooks, idleWebhooks, stuckObject } from "./neighbours.js";
import { batchedInbox, durableInbox, verifying } from "./receiving.js";
import { sqlCommits, sqlLatency } from "./sql-publishing.js";
import { stored } from "./stored.js";

/** Scenarios by group. Either kind of name selects on the command line. */
export const GROUPS: Record<string, Record<string, Scenario>> = {
  core: {
    a: comparison.workloadA,
    "a-batch": comparison.workloadAInBatches,
    b: comparison.workloadB,
    c: comparison.workloadC,
    r: comparison.workloadR,
    latency: comparison.latency,
  },
  variants: {
    "a-orgs": comparison.workloadAAcrossOrgs,
    "fan-out": comparison.wideFanOut,
    "b-tls": comparison.workloadBOverTls,
    "b-slow": comparison.workloadBSlowSink,
    "b-200b": comparison.workloadBSmall,
    "b-100kb": comparison.workloadBLarge,
  },
  "slow-disk": {
    "a-slow-disk": comparison.workloadAOnSlowDisk,
    "latency-slow-disk": comparison.latencyOnSlowDisk,
    "sql-commits": sqlCommits,
    "sql-latency": sqlLatency,
  },
  growth: {
    "stored-1m": stored(1_000_000),
    "stored-5m": stored(5_000_000),
    idle: idleWebhooks,
    hanging: hangingWebhooks,
    "long-reader": longReader,
    "long-run": longRun,
    backup: backupUnderLoad,
  },
  footprint: { backlog: backlogMemory, "large-events": largeEventMemory, disk: diskUse, rest: cpuAtRest },
  features: {
    "per-object": perObjectOrder,
    stuck: stuckObject,
    filters: filtersAndSchemas,
    templates,
    tracing,
    oauth2,
    import: importing,
    interfaces: publishInterfaces,
  },
  receiver: { verify: verifying, inbox: durableInbox, "inbox-batches": batchedInbox },
};
