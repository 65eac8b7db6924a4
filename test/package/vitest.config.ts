import { defineConfig } from "vitest/config";

// Apart from the suite, because it needs the npm registry and rebuilds dist/.
export default defineConfig({
  test: {
    include: ["test/package/*.check.ts"],
    globalSetup: ["test/package/pack.ts", "test/support/global-setup.ts"],
    server: { deps: { external: [/\/dist\//] } },
    testTimeout: 900_000,
    hookTimeout: 900_000,
    expect: { poll: { timeout: 60_000, interval: 50 } },
  },
});
