const MIB = 1024 * 1024;

export const LIMITS = {
  eventBytes: MIB,
  eventDepth: 128,
  batchEvents: 1000,
  batchBytes: 16 * MIB,
  nameLength: 255,
  urlLength: 2048,
  webhooksPerOrg: 1000,
  patternsPerWebhook: 500,
  validSecrets: 5,
  filterConditions: 50,
  maxInFlight: 256,
  learnedTypes: 10_000,
  pageItems: 1000,
  pageBytes: 8 * MIB,
  requestsPerSecond: 100,
  testSendsPerSecond: 10,
  loggedAttempts: 200,
  logBytes: 64 * 1024,
  deliveryPageBytes: 2 * MIB,
} as const;
