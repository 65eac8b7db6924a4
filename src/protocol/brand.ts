/** What the server tells its pages, and its mail, of the company that runs it. */
export interface Brand {
  /** Unset when the server goes by its own name. */
  name?: string | undefined;
  /** The address of the logo, if there is one. */
  logo?: string | undefined;
  docsUrl?: string | undefined;
}

/** Leaves out the sentences that name the server, its settings or its commands, which only an operator can act on. */
export function forCustomers(text: string): string {
  const sentences = text.split(/(?<=\.\s)(?=[A-Z])/);
  return sentences
    .filter((sentence) => !/\bInturn\b|INTURN_|`inturn /.test(sentence))
    .join("")
    .trim();
}
