import { EventEmitter } from "node:events";
import { expect, test } from "vitest";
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
