/** Acts on the items in order, up to `count` at a time. After a failure no more are begun. */
export async function forEachAtOnce<Item>(
  items: Item[],
  count: number,
  act: (item: Item) => Promise<void>,
): Promise<void> {
  // Leaving a loop ends a generator, which ends the other loops too.
  const queue = (function* () {
    yield* items;
  })();
  const work = async () => {
    for (const item of queue) await act(item);
  };
  await Promise.all(Array.from({ length: count }, work));
}
