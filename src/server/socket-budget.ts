/** Splits the process's limit on open files, leaving a good part to API clients and the database. */
export function socketBudget(): { inFlight: number; idle: number } {
  const report = process.report as typeof process.report & { excludeNetwork: boolean };
  const { excludeNetwork } = report;
  // Otherwise the report looks up the name of every connected peer.
  report.excludeNetwork = true;
  const { userLimits } = report.getReport() as { userLimits?: { open_files: { soft: number | string } } };
  report.excludeNetwork = excludeNetwork;
  const files = Math.max(16, Math.min(Number(userLimits?.open_files.soft) || 65_536, 65_536) - 64);
  return { inFlight: Math.ceil(files * 0.6), idle: Math.ceil(Math.min(files * 0.15, 2000)) };
}
