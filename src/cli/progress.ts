const BAR_WIDTH = 24;
const ERASE_LINE = "\r\x1b[K";

/** Redraws a bar on standard error, if that is a terminal. `share` is from 0 to 1, or unknown. */
export function showProgress(label: string, share?: number): void {
  if (!process.stderr.isTTY) return;
  const filled = "#".repeat(Math.round(Math.min(share ?? 0, 1) * BAR_WIDTH));
  const bar = share === undefined ? "" : `[${filled.padEnd(BAR_WIDTH, "-")}] ${Math.floor(share * 100)}% `;
  process.stderr.write(ERASE_LINE + bar + label);
}

export function clearProgress(): void {
  if (process.stderr.isTTY) process.stderr.write(ERASE_LINE);
}
