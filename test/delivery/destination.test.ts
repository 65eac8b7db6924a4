import { describe, expect, test, vi } from "vitest";
import { deduplicationId } from "../../dist/delivery/destinations/destination.js";
import { Transport } from "../../dist/delivery/destinations/http/transport.js";
import { STORES } from "../support/test-server.js";
import { sequences, shareEngine } from "./engine-support.js";

describe.each(STORES)("on %s", (store) => {
  const { clock, createHook } = shareEngine(store);

  test.each(["target", "send"] as const)("a throw in %s is a failed attempt with its reason", async (method) => {
    const hook = await createHook();
    const broken = vi.spyOn(Transport.prototype, method).mockImplementation(() => {
      throw new Error("The key is unusable.");
    });
    const failure = { ok: false, status_code: null, error: "The request could not be built: The key is unusable." };
    await hook.publish(1);
    const [delivery] = await hook.attempted(1);
    expect(delivery).toMatchObject({ status: "retrying", attempts: [failure] });
    expect(await hook.read()).toMatchObject({ consecutive_failures: 1 });
    expect(await hook.post("test")).toMatchObject(failure);

    broken.mockRestore();
    clock.advanceTo(delivery.next_attempt_at);
    expect(sequences(await hook.sink.take(1))).toEqual([1]);
  });
});

test("a deduplication id outlasts retries, but no redelivery or replay", () => {
  const delivery = { id: 7, position: 7, sequence: 1, attempts: 0, event: { id: "evt_1" } };
  const idOf = (change = {}, webhookId = "wh_1") => deduplicationId(webhookId, { ...delivery, ...change });
  expect(idOf({ attempts: 3 })).toBe(idOf());
  const all = [idOf(), idOf({ position: 9 }), idOf({ redeliveryId: 1 }), idOf({ redeliveryId: 2 }), idOf({}, "wh_2")];
  expect(new Set(all).size).toBe(all.length);
});
