import { serve } from "./front.js";
import type { Job, Webhook } from "./sender.js";

interface Loop {
  waiting: Job[];
  paused: boolean;
  running: boolean;
}

/** Sends in order from memory, with one loop for each webhook, and stores nothing. */
export function serveFromMemory(register: (webhook: Webhook) => void, deliver: (job: Job) => Promise<void>) {
  const loops = new Map<string, Loop>();

  async function run(loop: Loop) {
    loop.running = true;
    while (!loop.paused && loop.waiting.length > 0) {
      for (const job of loop.waiting.splice(0)) await deliver(job);
    }
    loop.running = false;
  }

  function change(webhookId: string, edit: (loop: Loop) => void) {
    const loop = loops.get(webhookId);
    if (!loop) throw new Error(`Webhook ${webhookId} is not registered.`);
    edit(loop);
    if (!loop.running) void run(loop);
  }

  return serve({
    register(webhook) {
      register(webhook);
      loops.set(webhook.id, { waiting: [], paused: false, running: false });
    },
    enqueue(jobs) {
      for (const job of jobs) change(job.webhookId, (loop) => loop.waiting.push(job));
    },
    setPaused(webhookId, paused) {
      change(webhookId, (loop) => {
        loop.paused = paused;
      });
    },
  });
}
