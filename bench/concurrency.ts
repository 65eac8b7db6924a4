/** Like `Promise.all`, but a failure waits for the others, so that nothing is still starting during the clean-up. */
export async function together<Item, Result>(items: Item[], work: (item: Item) => Promise<Result>) {
  const results = items.map(work);
  await Promise.allSettled(results);
  return Promise.all(results);
}

/** Does `work` for 0 to `count - 1`, begun in that order, `width` at a time. */
export async function inParallel(count: number, width: number, work: (index: number) => Promise<unknown>) {
  let next = 0;
  await together(Array.from({ length: width }), async () => {
    while (next < count) await work(next++);
  });
}
