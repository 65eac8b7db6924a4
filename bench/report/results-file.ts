import { existsSync, readFileSync, writeFileSync } from "node:fs";

const INTRODUCTION = `# Benchmark results

\`npm run bench -- all --save\` writes this file, and with the names of scenarios in place of \`all\` only their sections.
[Performance](../docs/performance.md) gives the method. Compare figures within a table only.
`;

/** Replaces one scenario's section. `order` names every scenario that has a place in the file. */
export function saveSection(file: string, order: string[], name: string, text: string) {
  const saved = existsSync(file) ? readFileSync(file, "utf8").split(/^## /m).slice(1) : [];
  const sections = new Map(saved.map((section) => [section.slice(0, section.indexOf("\n")), section]));
  sections.set(name, `${name}\n\n${text}`);
  const kept = order.flatMap((each) => sections.get(each) ?? []).map((section) => `## ${section.trimEnd()}\n`);
  writeFileSync(file, [INTRODUCTION, ...kept].join("\n"));
}
