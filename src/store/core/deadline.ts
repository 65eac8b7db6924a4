const STEP_MS = 250;

/**
 * Calls `onExpiry` after `ms`, and gives the function that calls it off. Time is counted in short steps, so a stall of
 * this process counts as one step, and an answer that arrived during the stall is read before the deadline passes.
 */
export function setDeadline(ms: number, onExpiry: () => void): () => void {
  let left = ms;
  const timer = setInterval(() => {
    left -= STEP_MS;
    if (left > 0) return;
    clearInterval(timer);
    onExpiry();
  }, STEP_MS);
  return () => clearInterval(timer);
}
