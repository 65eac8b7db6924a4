import { expect, test } from "vitest";
import { OPERATOR_KEY } from "../support/api.js";
import { hasPostgres, query } from "../support/postgres.js";
import { startTestServer } from "../support/test-server.js";
import { runCli } from "./run-cli.js";

test.skipIf(!hasPostgres)("lists, retries and discards rejected events", async () => {
  const { api, url, settings } = await startTestServer("postgres");
  const run = (...args: string[]) =>
    runCli(["rejected", ...args], { env: { INTURN_URL: url, INTURN_API_KEY: OPERATOR_KEY } });
  await api.put("/v1/event-types/paid", { schema: false });
  await query(
    settings.databaseUrl,
    "select inturn.publish(type, '1.10', null, 'order', '1') from unnest(array['paid', 'paid', 'shipped']) as type",
  );
  await expect.poll(async () => (await api.get("/v1/rejected-events")).data).toHaveLength(2);
  await api.put("/v1/event-types/paid", { schema: true });

  const { stdout } = await run("--json");
  expect(stdout).toContain('"data":1.10');
  const [first, second] = JSON.parse(stdout).map(({ id }) => String(id));
  expect(await run("retry", first)).toMatchObject({ code: 1, stderr: expect.stringContaining("later event") });
  expect((await run("retry", first, "--force")).code).toBe(0);
  expect((await run("discard", second, "--yes")).code).toBe(0);
  await expect
    .poll(async () => (await api.get("/v1/webhook-events")).data.map(({ type }) => type))
    .toEqual(["shipped", "paid"]);
  expect((await api.get("/v1/rejected-events")).data).toEqual([]);
});
