import { EventEmitter } from "node:events";
import { expect, onTestFinished, test, vi } from "vitest";
import { OpenCalls } from "#dist/api/open-calls";
import { LIMITS } from "#dist/protocol/limits";

const newResponse = (): any => Object.assign(new EventEmitter(), { req: { socket: {} } });

test("a change counts against its org until it ends, though its caller has hung up", async () => {
  const calls = new OpenCalls();
  let end = () => {};
  const change = new Promise<void>((resolve) => {
    end = resolve;
  });
  for (let count = 0; count < LIMITS.waitingCalls; count++) {
    const response = newResponse();
    calls.admit(1, response);
    calls.countUntilEnded(1, response, change);
    response.emit("close");
  }
  expect(() => calls.admit(1, newResponse())).toThrow("calls waiting");
  calls.admit(2, newResponse());

  end();
  await change;
  for (let count = 0; count < LIMITS.waitingCalls; count++) calls.admit(1, newResponse());
  expect(() => calls.admit(1, newResponse())).toThrow("calls waiting");
});

test("large answers hold back their own org's reads, and no other org's small ones", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const calls = new OpenCalls();
  const served = { 1: 0, 2: 0 };
  async function read(orgId: number, bytes: number) {
    const response = newResponse();
    await calls.takeTurnToRead(orgId, response, new AbortController().signal);
    calls.countAnswer(response, bytes);
    served[orgId]++;
    response.emit("close");
  }
  for (let count = 0; count < 40; count++) void Promise.all([read(1, 1024 * 1024), read(2, 1024)]);
  await vi.advanceTimersByTimeAsync(0);
  expect(served).toEqual({ 1: 3, 2: 40 });
  await vi.advanceTimersByTimeAsync(1040);
  expect(served).toEqual({ 1: 15, 2: 40 });
});
