import { endOfValue } from "../../protocol/json-syntax.js";

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^ \t\r\n{}[\],:"]+|"/gs;
const WORDS = { value: "a value", name: "a name in quotes", colon: "a colon", end: "nothing more" };

/** Where a text stops being JSON, and what should have come there. V8's own message would quote the text. */
export function findJsonError(json: string): { offset: number; expected: string } {
  const closers: string[] = [];
  let expected: keyof typeof WORDS | "comma" = "value";
  let previous = "";
  let offset = json.length;
  for (const { 0: token, index } of json.matchAll(TOKEN)) {
    const afterValue = () => (closers.length > 0 ? "comma" : "end");
    const isScalar = !"{[".includes(token) && endOfValue(token, 0) === token.length;
    if (token === closers.at(-1) && (expected === "comma" || previous === "{" || previous === "[")) {
      closers.pop();
      expected = afterValue();
    } else if (expected === "value" && (token === "{" || token === "[")) {
      closers.push(token === "{" ? "}" : "]");
      expected = token === "{" ? "name" : "value";
    } else if (expected === "value" && isScalar) expected = afterValue();
    else if (expected === "name" && isScalar && token.startsWith('"')) expected = "colon";
    else if (expected === "colon" && token === ":") expected = "value";
    else if (expected === "comma" && token === ",") expected = closers.at(-1) === "}" ? "name" : "value";
    else {
      if (token.startsWith('"') && !isScalar)
        return { offset: index, expected: "a string that is closed, with \\n for each line break" };
      offset = index;
      break;
    }
    previous = token;
  }
  return { offset, expected: expected === "comma" ? `a comma or ${closers.at(-1)}` : WORDS[expected] };
}
