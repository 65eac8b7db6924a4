import type { Page } from "../protocol/api/common.js";

/** `await` it for one page, or go through the items of every page with `for await`. */
export type Listing<Item, More = unknown> = Promise<Page<Item> & More> & AsyncIterable<Item>;

export function listing<Item, Query extends { cursor?: string }, More>(
  query: Query,
  readPage: (query: Query) => Promise<Page<Item> & More>,
): Listing<Item, More> {
  const first = readPage(query);
  return Object.assign(first, {
    async *[Symbol.asyncIterator]() {
      let page = await first;
      yield* page.data;
      while (page.has_more && page.next_cursor !== null) {
        page = await readPage({ ...query, cursor: page.next_cursor });
        yield* page.data;
      }
    },
  });
}
