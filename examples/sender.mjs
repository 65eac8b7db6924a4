// INTURN_API_KEY=… node examples/sender.mjs
import { randomUUID } from "node:crypto";
import { createClient } from "inturn/client";

const { INTURN_URL = "http://127.0.0.1:7117", INTURN_API_KEY } = process.env;

const inturn = createClient({ url: INTURN_URL, apiKey: INTURN_API_KEY });
const object = { type: "order", id: randomUUID().slice(0, 8) };

for (const status of ["placed", "paid", "shipped"]) {
  const { id, type } = await inturn.events.publish({ type: `order.${status}`, object, data: { status } });
  console.log(`Published ${type} as ${id}`);
}
