// Number fields are text inputs: a browser's own drops what it cannot read, and so turns 0,5 into 5.

/** A comma before three digits may group thousands, or mark decimals. */
const AMBIGUOUS = /^[1-9]\d{0,2},\d{3}$/;
const DECIMAL = /^-?(\d+[.,]?|\d*[.,]\d+)$/;

export function optionalNumberError(text: string): string | null {
  const typed = text.trim();
  if (typed === "" || (DECIMAL.test(typed) && !AMBIGUOUS.test(typed))) return null;
  return "Give a number such as 0.5 or 1000, with no separator of thousands.";
}

export function parseOptionalNumber(text: string): number | undefined {
  return text.trim() === "" ? undefined : Number(text.replace(",", "."));
}
