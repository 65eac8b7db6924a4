import { randomBytes, randomInt } from "node:crypto";
import type { Body, EventToPublish } from "../../client/index.js";

const PLANS = [
  { plan: "starter", total: 1900 },
  { plan: "team", total: 9900 },
  { plan: "business", total: 49_900 },
] as const;

const newId = (prefix: string) => `${prefix}_${randomBytes(6).toString("hex")}`;

const invoiceSchema = {
  type: "object",
  required: ["id", "customer", "total", "currency", "status"],
  properties: {
    id: { type: "string" },
    customer: { type: "string" },
    total: { type: "integer", description: "In cents." },
    currency: { enum: ["EUR", "USD"] },
    status: { enum: ["open", "paid"] },
  },
};

const DESCRIPTIONS: Record<string, string> = {
  "customer.created": "A customer signed up.",
  "card.verified": "A customer's card passed its check.",
  "subscription.started": "A customer chose a plan.",
  "invoice.created": "An invoice was issued, and awaits payment.",
  "invoice.payment_failed": "A charge was declined. It is tried again.",
  "invoice.paid": "An invoice was paid in full.",
};

/** The events of one new customer, from sign-up to the first payment. */
export function customerEvents(declined = randomInt(4) === 0): EventToPublish[] {
  const { plan, total } = PLANS[randomInt(PLANS.length)] ?? PLANS[0];
  const customer = newId("cus");
  const currency = randomInt(2) ? "EUR" : "USD";
  const invoice = {
    id: newId("in"),
    customer,
    total,
    currency,
    status: "open",
    lines: [{ plan, quantity: 1, amount: total }],
  };
  const event = <Data extends { id: string }>(type: string, data: Data) => ({
    type,
    object: { type: type.slice(0, type.indexOf(".")), id: data.id },
    data,
  });
  return [
    event("customer.created", { id: customer, email: `${customer}@example.com`, currency }),
    event("card.verified", { id: newId("card"), customer, brand: "visa", last4: String(randomInt(1000, 10_000)) }),
    event("subscription.started", { id: newId("sub"), customer, plan, interval: "month" }),
    event("invoice.created", invoice),
    ...(declined ? [event("invoice.payment_failed", { ...invoice, decline_code: "insufficient_funds" })] : []),
    event("invoice.paid", { ...invoice, status: "paid" }),
  ];
}

export function sampleCatalog(): [string, Body<"declareEventType">][] {
  return customerEvents(true).map(({ type, data }) => [
    type,
    { description: DESCRIPTIONS[type], example: data, schema: type.startsWith("invoice.") ? invoiceSchema : null },
  ]);
}
