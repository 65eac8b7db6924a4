// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON forbids them in strings.
const STRING = /"[^"\\\0-\x1f]*(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})[^"\\\0-\x1f]*)*"/y;
const LITERAL = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;

/** Whether JSON.parse would take the text. It builds no values, which can take twenty times the size of their text. */
export function isJson(text: string): boolean {
  const closers: string[] = [];
  let at = 0;

  function peek(): string | undefined {
    let next = text[at];
    while (next === " " || next === "\n" || next === "\r" || next === "\t") next = text[++at];
    return next;
  }
  function skip(mark: string | undefined): boolean {
    if (peek() !== mark) return false;
    at++;
    return true;
  }
  function skipToken(token: RegExp): boolean {
    peek();
    token.lastIndex = at;
    if (!token.test(text)) return false;
    at = token.lastIndex;
    return true;
  }

  for (;;) {
    if (closers.at(-1) === "}" && !(skipToken(STRING) && skip(":"))) return false;
    const first = peek();
    if (first === "{" || first === "[") {
      const closer = first === "{" ? "}" : "]";
      at++;
      if (!skip(closer)) {
        closers.push(closer);
        continue;
      }
    } else if (!skipToken(first === '"' ? STRING : LITERAL)) return false;

    while (closers.length > 0 && skip(closers.at(-1))) closers.pop();
    if (closers.length === 0) return peek() === undefined;
    if (!skip(",")) return false;
  }
}
