import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { describe, expect, test } from "vitest";
import { codeBlocks } from "../client/user-project.js";
import { temporaryFolder } from "../receiver/support.js";
import { FakeClock } from "../support/fake-clock.js";
import { query } from "../support/postgres.js";
import { programs } from "../support/programs.js";
import { startSink } from "../support/sink.js";
import { STORES, startTestServer } from "../support/test-server.js";

async function scrape(api) {
  const { text } = await api.request("GET", "/metrics");
  return Object.fromEntries(
    [...text.matchAll(/^inturn_(\S+) (\S+)$/gm)].map(([, name, value]) => [name, Number(value)]),
  );
}

describe.each(STORES)("on %s", (store) => {
  test("a dead receiver and a rate limit add no lag, and work that stands still does", async () => {
    const clock = new FakeClock();
    const { api } = await startTestServer(store, { clock, retrySchedule: "1h" });
    let release: (status: number) => void;
    const held = new Promise<number>((resolve) => (release = resolve));
    const sink = await startSink(({ body }) => (body.type === "held" ? held : body.data));
    for (const [type, rate_limit] of [["dead"], ["limited", 0.001], ["held"]])
      await api.post("/v1/webhooks", { url: sink.url, events: [type], rate_limit });
    const events = [{ type: "dead", data: 500 }, ...Array(2).fill({ type: "limited", data: 204 })];
    await api.post("/v1/events/batch", { events });
    const failing = 'backlog_by_attention{attention="failing"}';
    await expect.poll(() => scrape(api)).toMatchObject({ [failing]: 1, 'backlog{status="active"}': 2 });
    clock.advance(120_000);
    expect(await scrape(api)).toMatchObject({ lag_seconds: 0, 'webhooks_by_attention{attention="behind"}': 1 });

    // The time-out runs on the real clock, so to the server this attempt never ends.
    await api.post("/v1/events", { type: "held", data: 0 });
    clock.advance(90_000);
    expect((await scrape(api)).lag_seconds).toBe(90);
    release(204);
    await expect.poll(() => scrape(api)).toMatchObject({ lag_seconds: 0 });
  });
});

test.runIf(STORES.includes("postgres"))("SQL publishes count until they are taken in", async () => {
  const { api, settings } = await startTestServer("postgres");
  const holder = new pg.Client(settings.databaseUrl);
  await holder.connect();
  await holder.query("begin; select from inturn.orgs for no key update");
  await query(settings.databaseUrl, "select inturn.publish('a', to_json(n)) from generate_series(1, 3) as n");
  expect((await scrape(api)).outbox_events).toBe(3);
  await holder.end();
  await expect.poll(() => scrape(api)).toMatchObject({ outbox_events: 0, events_published_total: 3 });
});

test.runIf(programs.promtool)(
  "promtool accepts the metrics, and the alerts of the docs tell lag from a dead receiver",
  async () => {
    const { api } = await startTestServer("sqlite");
    const cwd = temporaryFolder();
    const promtool = (args: string, input?: string) => execFileSync(programs.promtool, args.split(" "), { cwd, input });
    promtool("check metrics", (await api.request("GET", "/metrics")).text);

    /** These series stay as given for an hour, and only that alert is then firing, if any. */
    const scenario = (series: Record<string, number>, alert?: string) => ({
      input_series: Object.entries({ 'inturn_webhooks{status="active"}': 100, ...series }).map(([name, value]) => ({
        series: name,
        values: `${value}+0x60`,
      })),
      promql_expr_test: [
        {
          expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
          eval_time: "1h",
          exp_samples: alert ? [{ labels: `{alertname="${alert}"}`, value: 1 }] : [],
        },
      ],
      interval: "1m",
    });
    const tests = [
      scenario({ inturn_webhooks_failing: 1, inturn_lag_seconds: 9, 'inturn_backlog{status="active"}': 1e6 }),
      scenario({ inturn_lag_seconds: 90 }, "InturnLagging"),
      scenario({ inturn_webhooks_failing: 60 }, "InturnManyWebhooksFailing"),
      scenario({ 'inturn_webhooks_by_attention{attention="behind"}': 60 }, "InturnManyWebhooksBehind"),
      scenario({ inturn_outbox_events: 5000 }, "InturnOutboxNotDraining"),
    ];
    writeFileSync(join(cwd, "rules.yml"), codeBlocks("docs/operations.md", "yaml")[0]);
    writeFileSync(join(cwd, "tests.yml"), JSON.stringify({ rule_files: ["rules.yml"], tests }));
    expect(String(promtool("check rules rules.yml"))).toContain("SUCCESS");
    expect(String(promtool("test rules tests.yml"))).toContain("SUCCESS");
  },
);
