let latest = 0;

/** On Linux this opens a file. While the process is out of descriptors, the figure from before stands. */
export function residentBytes(): number {
  try {
    latest = process.memoryUsage.rss();
  } catch {}
  return latest;
}
