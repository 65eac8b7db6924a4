import { LRUCache } from "lru-cache";
import { OrgThreads } from "../../fairness/org-threads.js";
import { Turns } from "../../fairness/turns.js";
import { Problem } from "../../protocol/problem.js";
import type { Template } from "../../protocol/template.js";
import { loadParser } from "../../rules/template/engine.js";
import { type Rendered, type RenderJob, renderIfPlain, renderTemplate } from "../../rules/template/template.js";
import { finishesWithin } from "../../rules/time-limit.js";

/** Each turn of the event loop starts renderings for this long, and stops whichever still runs at the second time. */
const SLICE_MS = 2;
const CUT_OFF_MS = 20;
const MOST_PER_SLICE = 128;
/** Parsing an event cannot be stopped, so larger ones go straight to a thread. */
const MOST_DATA_BYTES = 128 * 1024;
/** Up to this, a rendering costs about as much as sending does. What it takes beyond is its org's debt. */
const ORDINARY_MS = 0.5;
/** An org pays its debt off with this share of the time that passes. While it owes too much, it renders on a thread. */
const DEBT_SHARE = 0.02;
const MOST_DEBT_MS = 30;
const PARSING_MS_PER_WORD = 0.002;
const LONGEST_WAIT_MS = 5000;
const OVERDUE = new Error("The templates of this org's webhooks take more than its share of time. Simplify them.");

interface Waiting {
  job: RenderJob;
  resolve(rendered: Rendered | Promise<Rendered>): void;
  rendered?: Rendered;
  milliseconds?: number;
}

const threads = new OrgThreads<RenderJob, Rendered>(new URL("./template-worker.js", import.meta.url));
const orgs = new Turns<Waiting[]>(() => []);
/** By org: the time at which its debt will be paid. */
const paidAt = new LRUCache<number, number>({ max: 10_000 });

const debtOf = (orgId: number, now: number) => Math.max(0, (paidAt.get(orgId) ?? 0) - now) * DEBT_SHARE;

function charge(orgId: number, milliseconds: number, now: number): void {
  orgs.charge(orgId, milliseconds);
  if (milliseconds > ORDINARY_MS)
    paidAt.set(orgId, now + (debtOf(orgId, now) + milliseconds - ORDINARY_MS) / DEBT_SHARE);
}

/** What plain templates have taken in this turn of the event loop. */
let plainMs = 0;

/** Spares a plain template the wait for a slice and its watchdog, which cost more than it does. */
function renderAtOnce(job: RenderJob, since: number): Rendered | undefined {
  if (plainMs > SLICE_MS) return undefined;
  if (plainMs === 0) setImmediate(() => (plainMs = 0));
  const rendered = renderIfPlain(job);
  const now = performance.now();
  plainMs += now - since + Number.EPSILON;
  charge(job.event.orgId, now - since, now);
  return rendered;
}

async function renderOnThread(job: RenderJob): Promise<Rendered> {
  const deadline = performance.now() + LONGEST_WAIT_MS;
  try {
    return await threads.run(job.event.orgId, () => {
      if (performance.now() > deadline) throw OVERDUE;
      return job;
    });
  } catch (error) {
    if (error !== OVERDUE) throw error;
    return { error: OVERDUE.message };
  }
}

/** The first of each org, then the second of each, and so on. */
function inTurns(most: number): Waiting[] {
  const turns: Waiting[] = [];
  for (let round = 0, before = -1; turns.length > before; round++) {
    before = turns.length;
    for (const { queue } of orgs.line) {
      if (round < queue.length && turns.push(queue[round] as Waiting) === most) return turns;
    }
  }
  return turns;
}

function renderSlice(): void {
  const turns = inTurns(MOST_PER_SLICE);
  if (orgs.line[0]) orgs.beginTurn(orgs.line[0]);
  let started = 0;
  // This may be stopped anywhere, so it only notes results.
  finishesWithin(CUT_OFF_MS, () => {
    const sliceEnd = performance.now() + SLICE_MS;
    for (let now = performance.now(); started < turns.length && (started === 0 || now < sliceEnd); ) {
      const [turn, since] = [turns[started++] as Waiting, now];
      turn.rendered = renderTemplate(turn.job);
      now = performance.now();
      turn.milliseconds = now - since;
    }
  });
  const now = performance.now();
  for (const { job, resolve, rendered, milliseconds = CUT_OFF_MS } of turns.slice(0, started)) {
    const { orgId } = job.event;
    resolve(rendered ?? renderOnThread(job));
    orgs.join(orgId).queue.shift();
    charge(orgId, milliseconds, now);
  }
  for (const account of [...orgs.line]) {
    if (debtOf(account.org as number, now) > MOST_DEBT_MS)
      for (const { job, resolve } of account.queue.splice(0)) resolve(renderOnThread(job));
    if (account.queue.length === 0) orgs.leave(account);
  }
  if (orgs.line.length > 0) setImmediate(renderSlice);
}

/** Renders a template within its org's share: quick ones here, in turns, and the rest on the org's one thread. */
export function renderFairly(job: RenderJob): Rendered | Promise<Rendered> {
  const { orgId, data } = job.event;
  const now = performance.now();
  if (data.length > MOST_DATA_BYTES || debtOf(orgId, now) > MOST_DEBT_MS) return renderOnThread(job);
  const rendered = renderAtOnce(job, now);
  if (rendered) return rendered;
  loadParser();
  return new Promise((resolve) => {
    if (orgs.line.length === 0) setImmediate(renderSlice);
    orgs.join(orgId).queue.push({ job, resolve });
  });
}

/** Counts the parsing of a template that an org saves or previews against its share. Short ones are never refused. */
export function chargeForParsing(orgId: number, { body }: Template): void {
  const milliseconds = body.split(/\W+/).length * PARSING_MS_PER_WORD;
  const now = performance.now();
  if (milliseconds > ORDINARY_MS && debtOf(orgId, now) > MOST_DEBT_MS)
    throw new Problem("rate_limited", "This org's templates have used its share of time. Try again in a second.");
  charge(orgId, milliseconds, now);
}
