const lineItem = (index: number) => ({
  id: `li_${(0x9e3779b1 * (index + 1)).toString(36)}`,
  description: ["Team plan, monthly", "Extra seats", "Priority support", "Storage, 100 GB"][index % 4],
  quantity: (index % 5) + 1,
  unit_amount: 1250 + index * 35,
  taxable: index % 3 !== 0,
});

const INVOICE = {
  status: "paid",
  amount: 48250,
  currency: "eur",
  number: "INV-2026-004217",
  livemode: true,
  customer: { id: "cus_8f3KqLm2Xw", email: "billing@example.com", locale: "de-DE", tax_exempt: false },
  paid_at: "2026-10-20T09:41:07.512Z",
  card: { brand: "visa", last4: "4242", exp_month: 11, exp_year: 2029, status: "verified" },
  address: { line1: "Hauptstrasse 12", line2: null, city: "Leipzig", postal_code: "04109", country: "DE" },
  tax: { rate: 0.19, amount: 7704, inclusive: true },
  metadata: { order: "77812", channel: "web", campaign: "autumn" },
};

/** An invoice whose JSON takes at most `bytes`, made of many small fields because one long string parses too easily. */
export function sampleData(bytes: number) {
  const lines: object[] = [];
  const data: Record<string, unknown> = { lines };
  let size = JSON.stringify(data).length;
  const fits = (part: object) => {
    const grown = size + JSON.stringify(part).length + 1;
    if (grown <= bytes) size = grown;
    return grown <= bytes;
  };
  for (const [name, value] of Object.entries(INVOICE)) if (fits({ [name]: value })) data[name] = value;
  while (fits(lineItem(lines.length))) lines.push(lineItem(lines.length));
  return data;
}
