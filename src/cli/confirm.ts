import { createInterface } from "node:readline/promises";
import { Option } from "commander";
import { printable } from "./terminal.js";

export const yesOption = () => new Option("-y, --yes", "do not ask first");

/** Asks a person before a step that cannot be undone. A script must say `--yes`. */
export async function confirm(step: string, { yes }: { yes?: boolean }): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) throw new Error(`This would ${step}, which cannot be undone. Pass --yes to do it.`);
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await prompt.question(printable(`This will ${step}, and cannot be undone. Go on? [y/N] `));
  prompt.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error("Nothing was changed.");
}
