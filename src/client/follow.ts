import type { Page } from "../protocol/api/common.js";
import { InturnError } from "./error.js";
import { pauseAfter, wait } from "./wait.js";

export interface FollowOptions {
  /** Ends the loop, without an error. */
  signal?: AbortSignal | undefined;
  /** The pause between looks once the feed has nothing new. By default 1,000. */
  intervalMs?: number;
  /** Called once your loop has handled every event before this cursor. Save it to go on from there later. */
  onCursor?: (cursor: string) => unknown;
  /** Called for each transient failure. Following goes on by itself, and misses nothing. */
  onRetry?: (error: InturnError) => unknown;
}

export async function* followPages<Item>(
  readPage: (cursor: string | undefined) => Promise<Page<Item>>,
  start: string | undefined,
  { signal, intervalMs = 1000, onCursor, onRetry }: FollowOptions,
): AsyncGenerator<Item, void> {
  let cursor = start;

  async function nextPage(): Promise<Page<Item>> {
    for (let failures = 0; ; failures++) {
      try {
        return await readPage(cursor);
      } catch (error) {
        if (!(error instanceof InturnError && error.transient)) throw error;
        onRetry?.(error);
        await wait(pauseAfter(error, failures), signal);
      }
    }
  }

  try {
    while (true) {
      const page = await nextPage();
      for (const item of page.data) {
        signal?.throwIfAborted();
        yield item;
      }
      if (page.next_cursor !== null && page.next_cursor !== cursor) {
        cursor = page.next_cursor;
        await onCursor?.(cursor);
      }
      if (!page.has_more) await wait(intervalMs, signal);
    }
  } catch (error) {
    if (!signal?.aborted || error !== signal.reason) throw error;
  }
}
