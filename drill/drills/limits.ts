import assert from "node:assert/strict";
import { cpuMicros, residentMegabytes } from "../../bench/system/processes.js";
import { type Drill, PATIENCE_MS, type Run } from "../drill.js";
import { OVERSIZED } from "../oversized.js";
import { connectRaw, publishHead } from "../raw-client.js";
import { startTrial } from "../trial.js";

const MOST_RESIDENT_MB = 300;
/** A refusal is timed by the server's CPU time, which other work on the machine does not stretch. */
const MOST_CPU_MS = 2000;
const REFUSALS = [400, 413, 422];

/** Gives the answer's status, or 0 if the server cut the upload off before its answer could be read. */
function send(run: Run, url: string, path: string, body: Buffer, isChunked: boolean) {
  const socket = connectRaw(run, url).setTimeout(PATIENCE_MS);
  const size = body.length;
  if (isChunked) socket.write(`${publishHead("transfer-encoding: chunked", path)}${size.toString(16)}\r\n`);
  else socket.write(publishHead(`content-length: ${size}`, path));
  socket.write(body);
  if (isChunked) socket.write("\r\n0\r\n\r\n");
  return new Promise<number>((resolve, reject) => {
    socket.once("data", (answer) => resolve(Number(answer.toString("latin1", 9, 12))));
    socket.on("close", () => resolve(0)).on("timeout", () => reject(new Error("A request got no answer.")));
  }).finally(() => socket.destroy());
}

export const limits: Drill = async (run) => {
  const trial = await startTrial(run, { env: { NODE_OPTIONS: "--max-old-space-size=256" }, perSecond: 20 });
  const pid = trial.server.child.pid as number;
  const atOnce = run.scaled(40);
  const counts = { refused: 0, busy: 0, cutOff: 0 };
  let slowestMs = 0;

  for (const [name, { path, body }] of Object.entries(OVERSIZED)) {
    const bytes = Buffer.from(body());
    const sendMany = (length: number) =>
      Promise.all(Array.from({ length }, (_, at) => send(run, trial.server.url, path, bytes, at % 2 === 1)));

    const cpuBefore = cpuMicros(pid);
    const alone = await sendMany(1);
    const cpuMs = (cpuMicros(pid) - cpuBefore) / 1000;
    slowestMs = Math.max(slowestMs, cpuMs);
    assert(cpuMs <= MOST_CPU_MS, `Refusing ${name} took ${cpuMs} ms of CPU time.`);

    for (const status of [...alone, ...(await sendMany(atOnce))]) {
      assert([...REFUSALS, 503, 0].includes(status), `The answer to ${name} was ${status}.`);
      counts[status === 0 ? "cutOff" : status === 503 ? "busy" : "refused"]++;
    }
    const peak = residentMegabytes(pid, "peak");
    assert(peak < MOST_RESIDENT_MB, `Resident memory reached ${Math.round(peak)} MB with ${name}.`);
    await trial.flow(1);
  }
  const peak = Math.round(residentMegabytes(pid, "peak"));
  const stored = await trial.server.api.get("/v1/webhook-events?type=drill.large&limit=1");
  assert.equal(stored.data.length, 0, "An event of a refused request was stored.");
  await trial.finish();
  return [
    `${Object.keys(OVERSIZED).length} kinds of request, alone and ${atOnce} at once:`,
    `${counts.refused} got a 4xx, ${counts.busy} a 503, and ${counts.cutOff} were cut off while sending.`,
    `The slowest refusal took ${slowestMs} ms of CPU time. Resident memory peaked at ${peak} MB.`,
  ].join(" ");
};
