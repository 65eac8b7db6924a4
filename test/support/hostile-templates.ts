const loop = (times: number, body: string) => `{% for i in (1..${times}) %}${body}{% endfor %}`;
const LARGE = `{% assign s = "aaaaaaaaaaaaaaaa" %}${loop(16, "{% assign s = s | append: s %}")}`;

/** Templates that try for unbounded time or memory, whatever the event. */
export const HOSTILE_TEMPLATES = {
  "nested loops": loop(1000, loop(1000, loop(1000, ""))),
  "a huge range": loop(1e9, ""),
  "much text": `"${loop(100_000, "x".repeat(15_000))}"`,
  "doubling by capture": `{% assign s = "ab" %}${loop(60, "{% capture s %}{{ s }}{{ s }}{% endcapture %}")}"{{ s }}"`,
  "doubling by append": `{% assign s = "ab" %}${loop(60, "{% assign s = s | append: s %}")}"{{ s }}"`,
  "lists that hold each other": `{% assign a = "a" | split: "" %}${loop(60, "{% assign a = a | push: a %}")}"{{ a }}"`,
  "a squared replacement": `${LARGE}"{{ s | replace: "a", s }}"`,
  "a long separator": `${LARGE}"{{ (1..100000) | join: s }}"`,
  "a wide date": `"{{ created_at | date: "%999999999d" }}"`,
  "one slow step": `{% assign a = (1..200000) %}{{ a | where_exp: "x", "a contains 0" | size }}`,
};
