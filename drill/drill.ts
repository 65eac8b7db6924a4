import { setTimeout as sleep } from "node:timers/promises";
import type { Ledger } from "./ledger.js";

/** Long enough for a machine that is busy with other work: no drill is a test of speed. */
export const PATIENCE_MS = 120_000;

/** What a drill is given. */
export interface Run {
  /** A temporary folder of its own. */
  folder: string;
  ledger: Ledger;
  /** A count or a duration at the chosen scale, and at least 1. */
  scaled(full: number): number;
  /** Adds a step to the clean-up, which runs in reverse order however the drill ends. */
  defer(step: () => unknown): void;
}

/** Throws if a promise of the product is broken. Otherwise says what it did and saw. */
export type Drill = (run: Run) => Promise<string>;

/** The drill cannot run on this machine. */
export class Skipped extends Error {}

/** Waits for a condition. Its patience starts again whenever `progress` changes. */
export async function until(what: string, holds: () => boolean | Promise<boolean>, progress = () => 0) {
  let last = { value: progress(), at: performance.now() };
  while (!(await holds())) {
    if (progress() !== last.value) last = { value: progress(), at: performance.now() };
    if (performance.now() - last.at > PATIENCE_MS) throw new Error(`Waited ${PATIENCE_MS / 1000} s for ${what}.`);
    await sleep(20);
  }
}
