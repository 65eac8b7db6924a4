import { brand } from "../ui/brand.js";

/** Under a brand the reference is its customers', and operators ask for the whole of it. */
export const forCustomers = brand.name !== undefined && new URLSearchParams(location.search).get("for") !== "operators";

export const DOCUMENT_URL = forCustomers ? "openapi.json?for=customers" : "openapi.json";
export const KEY_VARIABLE = forCustomers ? "API_KEY" : "INTURN_API_KEY";

export const WHERE_KEYS_COME_FROM = [
  "Create one on the console's API keys page.",
  forCustomers
    ? `If you cannot, ask ${brand.name} for one.`
    : "An operator's first is `INTURN_OPERATOR_KEY`, or is in `operator.key` in the server's data folder.",
].join(" ");
