import { useSyncExternalStore } from "react";
import { formatSpan } from "../../src/protocol/time.js";
import { formatMoment } from "./format.js";

const clock = new EventTarget();
setInterval(() => document.hidden || clock.dispatchEvent(new Event("tick")), 1000);

function onTick(listener: () => void) {
  clock.addEventListener("tick", listener);
  return () => clock.removeEventListener("tick", listener);
}

/** Renders again only when what is derived from the present time changes. */
export function useClock<Value extends string | boolean>(derive: (now: number) => Value): Value {
  return useSyncExternalStore(onTick, () => derive(Math.floor(Date.now() / 1000) * 1000));
}

function Stamp({ time, children }: { time: string; children: string }) {
  return (
    <time className="nowrap" dateTime={time} title={time}>
      {children}
    </time>
  );
}

export function Moment({ time }: { time: string }) {
  return <Stamp time={time}>{formatMoment(time)}</Stamp>;
}

export function Ago({ time }: { time: string }) {
  const text = useClock((now) => {
    const seconds = (now - Date.parse(time)) / 1000;
    return seconds < 5 ? "just now" : `${formatSpan(seconds, 1)} ago`;
  });
  return <Stamp time={time}>{text}</Stamp>;
}

export function Countdown({ time }: { time: string }) {
  const text = useClock((now) => {
    const seconds = (Date.parse(time) - now) / 1000;
    return seconds < 1 ? "now" : `in ${formatSpan(seconds, 2)}`;
  });
  return <Stamp time={time}>{text}</Stamp>;
}
