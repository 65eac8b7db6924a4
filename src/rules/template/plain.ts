// Most templates are plain: their time can be told from their text, so they need no watchdog.

/** Tags that repeat nothing, and filters whose time grows only with the size of what they are given. */
const PLAIN_TAGS = new Set("assign capture case when comment if elsif else unless".split(" "));
const PLAIN_FILTERS = new Set([
  ..."json default size first last map join append prepend replace remove truncate upcase downcase".split(" "),
  ..."capitalize escape date plus minus times divided_by round".split(" "),
]);

/**
 * At least as many as the names and values that a template reads, each of which it reads at most once. Infinite if it
 * may loop or use a costly filter. It errs on the safe side, by counting what stands in quotes or outside tags too.
 */
export function countTerms(source: string): number {
  const tags = [...source.matchAll(/\{%-?\s*(?:end)?(\w*)/g)];
  const filters = [...source.matchAll(/\|\s*(\w*)/g)];
  const isPlain =
    !source.includes("..") &&
    tags.every(([, name = ""]) => PLAIN_TAGS.has(name)) &&
    filters.every(([, name = ""]) => PLAIN_FILTERS.has(name));
  return isPlain ? source.split(/\W+/).length : Number.POSITIVE_INFINITY;
}
