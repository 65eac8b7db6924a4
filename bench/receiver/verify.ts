import assert from "node:assert/strict";
import { Webhook } from "standardwebhooks";
import { verify } from "#dist/receiver/verify/node";
import { median } from "../statistics.js";
import { deliveryMaker, SECRET } from "./deliveries.js";

const BODY_BYTES = [1000, 100_000];
const TURN_MS = 400;

async function callsPerSecond(call: () => unknown) {
  const startedAt = performance.now();
  let calls = 0;
  for (; performance.now() - startedAt < TURN_MS; calls++) {
    const result = call();
    if (result instanceof Promise) await result;
  }
  return calls / ((performance.now() - startedAt) / 1000);
}

/** Verifications a second. Both sides check the same bytes and parse them as JSON. */
export async function measureVerify(rounds: number) {
  const rows = [];
  for (const bytes of BODY_BYTES) {
    const { body, headers } = await deliveryMaker(bytes, 1)(0);
    const webhook = new Webhook(SECRET);
    const ours = async () => (await verify(body, headers, SECRET)).json();
    const theirs = () => webhook.verify(body, headers);
    assert.deepEqual(await ours(), theirs());

    const turns = [];
    for (let round = 0; round <= rounds; round++) {
      turns.push({ inturn: await callsPerSecond(ours), baseline: await callsPerSecond(theirs) });
    }
    const warm = turns.slice(1);
    const inturn = median(warm.map((turn) => turn.inturn));
    const baseline = median(warm.map((turn) => turn.baseline));
    rows.push({ bytes, inturn, baseline, ratio: inturn / baseline });
  }
  return rows;
}
