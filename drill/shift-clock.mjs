// Preloaded into the server, which has no TypeScript loader. It shifts `Date` by the milliseconds in a file,
// and leaves timers alone, as setting a machine's clock does.
import { readFileSync } from "node:fs";

const readOffset = () => Number(readFileSync(String(process.env.DRILL_CLOCK_FILE), "utf8"));
let offset = readOffset();
setInterval(() => {
  offset = readOffset();
}, 20).unref();

const realNow = Date.now;
Date.now = () => realNow() + offset;
globalThis.Date = new Proxy(Date, {
  construct: (target, given, newTarget) => Reflect.construct(target, given.length ? given : [Date.now()], newTarget),
});
