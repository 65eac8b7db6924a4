import { sign } from "#dist/receiver/verify/node";
import { sampleData } from "../traffic/sample-data.js";

export const SECRET = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
const ENVELOPE_BYTES = 240;

/** Gives a maker of signed deliveries of about `bytes` each, spread over `objects` objects (0: none has one). */
export function deliveryMaker(bytes: number, objects: number) {
  const data = sampleData(bytes - ENVELOPE_BYTES);
  const start = Date.now();
  return async (index: number) => {
    const id = `evt_${index.toString(16).padStart(32, "0")}`;
    const body = JSON.stringify({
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
    });
    return { body: Buffer.from(body), headers: await sign(body, SECRET, { id }) };
  };
}
