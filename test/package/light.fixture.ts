import { createClient } from "inturn-client";
import { createReceiver, fetchHandler } from "inturn-receiver";
import { sign, verify } from "inturn-receiver/verify";

// Each line fails to compile if its types have decayed to `any`.
export async function mistakes() {
  const client = createClient({ url: "" });
  // @ts-expect-error
  await client.webhooks.create({ url: 1, events: [] });
  // @ts-expect-error
  (await client.webhooks.get("wh_1")).backlog.length;
  // @ts-expect-error
  createReceiver({ secrets: 1 });
  // @ts-expect-error
  verify(1);
}

const secrets = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
const body = '{"type":"order.paid","data":{"total":42}}';
const headers = await sign(body, secrets);
console.log((await verify(body, headers, secrets)).format);

const receiver = createReceiver<{ "order.paid": { total: number } }>({ secrets, mode: "inline" });
receiver.on("order.paid", (event) => console.log(event.data.total.toFixed(2)));
console.log((await fetchHandler(receiver)(new Request("http://localhost/", { method: "POST", body, headers }))).status);
