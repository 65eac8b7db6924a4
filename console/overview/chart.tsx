import { useComputedColorScheme } from "@mantine/core";
import {
  BarController,
  BarElement,
  CategoryScale,
  Chart as ChartJs,
  type ChartOptions,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
} from "chart.js";
import { useEffect, useRef } from "react";

ChartJs.register(BarController, BarElement, LineController, LineElement, PointElement);
ChartJs.register(CategoryScale, LinearScale, Tooltip);

export interface ChartProps {
  type: "bar" | "line";
  /** What the chart shows, for those who cannot see it. */
  summary: string;
  ticks: string[];
  titles: string[];
  series: { label: string; color: string; values: (number | null)[] }[];
  formatValue: (value: number) => string;
}

const INK = { light: { text: "#5a6376", grid: "#eceef2" }, dark: { text: "#9ba3b5", grid: "#232733" } };

function chartOptions({ type, titles, formatValue }: ChartProps, ink: typeof INK.light): ChartOptions<"bar" | "line"> {
  const axis = { stacked: type === "bar", border: { display: false } };
  return {
    animation: false,
    maintainAspectRatio: false,
    interaction: { mode: "index", intersect: false },
    elements: {
      bar: { borderRadius: 2 },
      line: { borderWidth: 1.5, borderJoinStyle: "round" },
    },
    scales: {
      x: {
        ...axis,
        grid: { display: false },
        ticks: { color: ink.text, maxTicksLimit: 6, maxRotation: 0, autoSkipPadding: 16 },
      },
      y: {
        ...axis,
        beginAtZero: true,
        suggestedMax: 4,
        grid: { color: ink.grid, drawTicks: false },
        ticks: {
          color: ink.text,
          maxTicksLimit: 5,
          precision: 0,
          padding: 8,
          callback: (value) => formatValue(Number(value)),
        },
      },
    },
    plugins: {
      tooltip: {
        boxPadding: 4,
        padding: 10,
        callbacks: {
          title: ([item]) => titles[item?.dataIndex ?? 0],
          label: ({ dataset, raw }) => `${dataset.label}: ${raw === null ? "–" : formatValue(Number(raw))}`,
        },
      },
    },
  };
}

export default function Chart(props: ChartProps) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const chart = useRef<ChartJs<"bar" | "line">>(null);
  const scheme = useComputedColorScheme();
  const { type } = props;

  useEffect(() => {
    ChartJs.defaults.font.family = getComputedStyle(document.body).fontFamily;
    const created = new ChartJs(canvas.current as HTMLCanvasElement, { type, data: { datasets: [] } });
    chart.current = created;
    return () => created.destroy();
  }, [type]);

  useEffect(() => {
    if (!chart.current) return;
    chart.current.options = chartOptions(props, INK[scheme]);
    chart.current.data = {
      labels: props.ticks,
      datasets: props.series.map(({ label, color, values }) => ({
        label,
        data: values,
        backgroundColor: color,
        borderColor: color,
        // A value without neighbours draws no line.
        pointRadius: values.map((_, index) => ((values[index - 1] ?? values[index + 1] ?? null) === null ? 3 : 0)),
      })),
    };
    chart.current.update();
  }, [props, scheme]);

  return <canvas ref={canvas} role="img" aria-label={props.summary} />;
}
