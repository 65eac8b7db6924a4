/** Control characters, line separators, and the marks that reorder the text around them. */
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

/** Writes what a terminal would act on as JSON escapes, so JSON on one line keeps its value. */
export function printable(text: string): string {
  return text.replace(UNPRINTABLE, (character) =>
    character === "\n" ? "\\n" : `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

const joinLines = (lines: string[]) => lines.map((line) => `${printable(line)}\n`).join("");

/** Results go to standard output. Each argument is one line. */
export function print(...lines: string[]): void {
  process.stdout.write(joinLines(lines));
}

/** Everything that is not a result goes to standard error. Each argument is one line. */
export function note(...lines: string[]): void {
  process.stderr.write(joinLines(lines));
}

export function plural(count: number, one: string, many = `${one}s`): string {
  return `${count.toLocaleString("en-US")} ${count === 1 ? one : many}`;
}
