import type { Page } from "../protocol/api/common.js";

/** `await` it for one page, or go through the items of every page with `for await`. */
export type Listing<Item> = Promise<Page<Item>> & AsyncIterable<Item>;

export function listing<Item, Query extends { cursor?: string }>(
  query: Query,
  readPage: (query: Query) => Promise<Page<Item>>,
): Listing<Item> {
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
