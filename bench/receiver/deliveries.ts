import { sign } from "#dist/receiver/verify/node";
import { sampleData } from "../traffic/sample-data.js";

export const SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
const ENVELOPE_BYTES = 240;

/** Gives a maker of events of about `bytes` each, spread over `objects` objects (0: none has one). */
function eventMaker(bytes: number, objects: number) {
  const data = sampleData(bytes - ENVELOPE_BYTES);
  const start = Date.now();
  return (index: number) => {
    const id = `evt_${index.toString(16).padStart(32, "0")}`;
    return {
      id,
      type: "invoice.paid",
      created_at: new Date(start + index).toISOString(),
      org_id: 1,
      api_version: "1",
      sequence: index + 1,
      object: objects === 0 ? null : { type: "invoice", id: `in_${index % objects}` },
      payload: "full",
      data,
      test: false,
    };
  };
}

async function signed(id: string, json: unknown) {
  const body = JSON.stringify(json);
  return { body: Buffer.from(body), headers: await sign(body, SECRET, { id }) };
}

/** Gives a maker of signed requests: of one event each, or of a batch of `batchSize`. */
export function deliveryMaker(bytes: number, objects: number, batchSize?: number) {
  const event = eventMaker(bytes, objects);
  return (index: number) => {
    if (batchSize === undefined) return signed(event(index).id, event(index));
    return signed(
      `batch:${index}`,
      Array.from({ length: batchSize }, (_, item) => event(index * batchSize + item)),
    );
  };
}
