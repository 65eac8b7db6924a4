import { Box, Center, ColorSwatch, Group, SegmentedControl, Stack } from "@mantine/core";
import { lazy, type ReactNode, Suspense } from "react";
import type { Stats } from "../../src/client/index.js";
import { formatCount, formatLatency } from "../ui/format.js";
import { Loaded } from "../ui/loaded.js";
import { Panel } from "../ui/panel.js";
import type { ChartProps } from "./chart.js";
import { RANGES, useStats } from "./use-stats.js";

const Chart = lazy(() => import("./chart.js"));

const DAY_SECONDS = 86_400;

function Figure({ label, value, children }: { label: string; value: string; children: ReactNode }) {
  return (
    <div>
      <dt className="muted">{label}</dt>
      <dd>
        <strong>{value}</strong>
        <span className="muted small">{children}</span>
      </dd>
    </div>
  );
}

function Figures({ stats: { totals, backlog } }: { stats: Stats }) {
  const attempts = totals.succeeded + totals.failed;
  // Rounded up, so that a failure never reads as none.
  const failedShare = Math.ceil((totals.failed * 1000) / attempts) / 10;
  return (
    <dl className="figures">
      <Figure label="Delivered" value={formatCount(totals.succeeded)}>
        answered with 2xx
      </Figure>
      <Figure label="Failed attempts" value={formatCount(totals.failed)}>
        {attempts > 0 ? `${failedShare}% of attempts` : "no attempts made"}
      </Figure>
      <Figure label="Response time" value={formatLatency(totals.mean_duration_ms)}>
        {attempts > 0 ? `mean, slowest ${formatLatency(totals.max_duration_ms)}` : "no answers yet"}
      </Figure>
      <Figure label="Waiting" value={formatCount(backlog)}>
        in the queue now
      </Figure>
    </dl>
  );
}

function ChartPanel({ title, empty, ...chart }: ChartProps & { title: string; empty: boolean }) {
  const legend = chart.series.map(({ label, color }) => (
    <Group key={label} gap={6} className="muted small">
      <ColorSwatch color={color} size={8} withShadow={false} />
      {label}
    </Group>
  ));
  return (
    <Panel title={title} actions={<Group gap="sm">{legend}</Group>}>
      <Box h={empty ? 80 : 190} pos="relative">
        {empty ? (
          <Center h="100%" c="dimmed">
            No attempts in this period.
          </Center>
        ) : (
          <Suspense>
            <Chart {...chart} />
          </Suspense>
        )}
      </Box>
    </Panel>
  );
}

function Charts({ stats: { buckets, totals, step_seconds } }: { stats: Stats }) {
  // The server counts by the days of UTC. West of Greenwich, such a day begins on the date before.
  const daily = step_seconds >= DAY_SECONDS;
  const label = (options: Intl.DateTimeFormatOptions) => {
    const format = new Intl.DateTimeFormat(undefined, { ...options, timeZone: daily ? "UTC" : undefined });
    return buckets.map(({ at }) => format.format(new Date(at)));
  };
  const spansDays = buckets.length * step_seconds > 2 * DAY_SECONDS;
  const shared = {
    ticks: label(spansDays ? { month: "short", day: "numeric" } : { timeStyle: "short" }),
    titles: daily
      ? label({ dateStyle: "medium" }).map((day) => `${day} (UTC)`)
      : label({ dateStyle: "medium", timeStyle: "short" }),
    empty: totals.succeeded + totals.failed === 0,
  };
  return (
    <div className="columns">
      <ChartPanel
        {...shared}
        title="Attempts"
        type="bar"
        summary={`Attempts over time: ${totals.succeeded} delivered and ${totals.failed} failed, up to ${shared.titles.at(-1)}`}
        formatValue={formatCount}
        series={[
          { label: "Delivered", color: "#6d66f0", values: buckets.map((bucket) => bucket.succeeded) },
          { label: "Failed", color: "#f0616d", values: buckets.map((bucket) => bucket.failed) },
        ]}
      />
      <ChartPanel
        {...shared}
        title="Response time"
        type="line"
        summary={`Response time over time: ${formatLatency(totals.mean_duration_ms)} on average`}
        formatValue={formatLatency}
        series={[
          { label: "Mean", color: "#6d66f0", values: buckets.map((bucket) => bucket.mean_duration_ms) },
          { label: "Slowest", color: "#a3aab9", values: buckets.map((bucket) => bucket.max_duration_ms) },
        ]}
      />
    </div>
  );
}

export function StatsView({ webhookId }: { webhookId?: string }) {
  const { range, setRange, query } = useStats(webhookId);
  return (
    <Stack>
      <Group justify="space-between">
        <h2>Deliveries</h2>
        <SegmentedControl aria-label="Period" size="xs" data={[...RANGES]} value={range} onChange={setRange} />
      </Group>
      <Loaded query={query}>
        {(stats) => (
          <>
            <Panel flush>
              <Figures stats={stats} />
            </Panel>
            <Charts stats={stats} />
          </>
        )}
      </Loaded>
    </Stack>
  );
}
