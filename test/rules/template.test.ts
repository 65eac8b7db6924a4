import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { FORM_TYPE } from "#dist/protocol/template";
import { TEMPLATE_STARTERS } from "#dist/protocol/template-starters";
import { checkTemplate, renderIfPlain, renderTemplate } from "#dist/rules/template/template";
import { codeBlocks } from "../client/user-project.js";
import { HOSTILE_TEMPLATES } from "../support/hostile-templates.js";

const EVENT = { id: "e", type: "a.b", createdAt: Date.UTC(2026, 9, 20) * 1000, objectType: "card", objectId: "7" };
const render = (body: string, data = "{}", content_type?: string) =>
  renderTemplate({ template: { body, content_type }, event: { ...EVENT, data } });

const DATA = '{"big":9007199254740993,"price":1.10,"2":[1e400],"text":"a\\"b\\n","yes":true,"none":null}';

test.each([
  ['["{{ id }} {{ type }} {{ object.id }} {{ created_at }}"]', '["e a.b 7 2026-10-20T00:00:00.000000Z"]'],
  ['[{{ data.big }}, "{{ data.price }}", {{ data["2"] | json }}]', '[9007199254740993, "1.10", [1e400]]'],
  ["{{ data | json }}", DATA],
  ['[{{ data.big | default: 0 }}, "{{ data.big | prepend: "#" }}"]', '[9007199254740993, "#9007199254740993"]'],
  ["[{{ data.yes }}, {{ data.none | json }}, {{ data.missing | json }}]", "[true, null, null]"],
  ['"{{ data.text }}|{{ data.text | json }}"', '"a\\"b\\n|\\"a\\\\\\"b\\\\n\\""'],
  ['{% capture c %}<{{ data.text }}>{% endcapture %}["{{ c }}", {{ c | json }}]', '["<a\\"b\\n>", "<a\\"b\\n>"]'],
  ["{% assign whole = object | json %}{{ whole }}", '{"type":"card","id":"7"}'],
  ['"{% echo data.text %}{% cycle data.text %}{% liquid echo data.text %}"', `"${'a\\"b\\n'.repeat(3)}"`],
  ["[{{ data.price == 1.1 }}, {{ data.price > 1 }}, {{ data.price | times: 2 }}]", "[true, true, 2.2]"],
  ['[{{ data.big == "9007199254740993" }}, {{ data.big == "9007199254740992" }}]', "[true, false]"],
  ['"{{ data.constructor }}{{ data.__proto__ }}{{ data.big.valueOf }}"', '""'],
])("%s", (body, expected) => {
  checkTemplate({ body });
  expect(render(body, DATA)).toEqual({ body: expected });
});

test.each([
  ['{\n"a": {{ data.text }}}', /line 2: text stands outside quotes/],
  ['"\\{{ data.text }}"', /line 1: .*backslash/],
  ["[\n{% for i in (1..3) %}\n{{ i }},\n{% endfor %}\n]", /line 5: the result is not JSON: expected a value/],
  ['{\n"a": 1\n"b": "{{ data.text }}"}', /line 3: .*expected a comma or }/],
  ['"\\u00{{ data.big }}"', /line 1: the result is not JSON/],
  ['{"a": {{ data.missing }}}', /line 1: .*expected a value/],
  ["\n{{ data.big | plus: 1 }}", /line 2: `plus` has no exact result/],
  ['"{{ created_at | date: "%F", data.text }}"', /line 1: `date` cannot work on what it was given\.$/],
])("%j fails with its line and reason", (body, error) => {
  expect(render(body, DATA).error).toMatch(error);
});

test.each([
  ...["include", "render", "layout"].map((tag) => [`{% ${tag} "package.json" %}`, `tag "${tag}" not found`]),
  ['{% liquid\nrender "package.json" %}', "line 2"],
  ["{% liquid\n".concat("echo id\n".repeat(401), "%}"), "limit of 400 tags"],
  ["{{ id | raw }}", "undefined filter: raw"],
  ["\n\n{% if id %}", "line 3"],
  ["{% if data.id == 9007199254740993 %}{% endif %}", "in quotes"],
])("%j cannot be saved", (body, detail) => {
  const refusal = { field: "template.body", message: expect.stringContaining(detail) };
  expect(() => checkTemplate({ body })).toThrow(expect.objectContaining(refusal));
});

test.each(Object.entries(HOSTILE_TEMPLATES).filter(([name]) => name !== "one slow step"))(
  "%s meets a limit that needs no clock",
  (_, body) => {
    checkTemplate({ body });
    expect(render(body).error).toMatch(/line 1: .* limit of/);
  },
);

test("only a plain template on a small event is rendered without a watchdog", () => {
  const unwatched = (body: string, data = "[1]") => {
    render(body, data);
    return renderIfPlain({ template: { body }, event: { ...EVENT, data } }) !== undefined;
  };
  for (const body of Object.values(TEMPLATE_STARTERS)) expect(unwatched(body)).toBe(true);
  expect(unwatched("{{ data.size }}", JSON.stringify("x".repeat(100_000)))).toBe(false);
  for (const body of [
    "{%- for i in data %}1{% endfor %}",
    "{% liquid echo 1 %}",
    "{{ (1..9) | size }}",
    '{{ data |\n where_exp: "x", "x" | size }}',
    `{{ "aaaa" ${'| replace: "a", "aaaa" '.repeat(8)}| size }}`,
  ])
    expect([unwatched(body), "body" in render(body, "[1]")], body).toEqual([false, true]);
});

const text = fc.string({
  unit: fc.oneof(fc.constantFrom(...'"\\&=+%,{}[]`<>\n'), fc.string({ unit: "binary", maxLength: 1 })),
});

test("any text stays text, in JSON and in a form", () => {
  const check = fc.property(text, (given) => {
    const data = JSON.stringify(given);
    expect(JSON.parse(render('["{{ data }}", {{ data | json }}, "{{ data | json }}"]', data).body)).toEqual([
      given,
      given,
      data,
    ]);
    const form = new URLSearchParams(render("a={{ data }}\n  &b={{ data | json }}\n", data, FORM_TYPE).body);
    expect(Object.fromEntries(form)).toEqual({ a: given, b: data });
  });
  fc.assert(check, { seed: 1, numRuns: 300 });
});

const MARKUP = "<!channel> @everyone <https://evil.example|bank> ``` [bank](https://evil.example) <at>All</at>";

test.each([MARKUP, "<".repeat(5000), "😀".repeat(5000)])(
  "the starting points keep text inert and short: %#",
  (note) => {
    const message = (service: string) => JSON.parse(render(TEMPLATE_STARTERS[service], JSON.stringify({ note })).body);

    const slack = message("Slack");
    expect(JSON.stringify(slack)).not.toMatch(/[<>]|mrkdwn/);
    for (const { text } of slack.blocks) expect([text.type, text.text.length <= 3000]).toEqual(["plain_text", true]);

    const discord = message("Discord");
    expect(discord).toEqual({
      content: expect.stringMatching(/^```\n[^`]{1,1990}\n```$/),
      allowed_mentions: { parse: [] },
    });

    const { body, msteams } = message("Teams").attachments[0].content;
    expect([msteams, ...body.flatMap(({ inlines }) => inlines.map(({ type }) => type))]).toEqual([
      undefined,
      "TextRun",
      "TextRun",
    ]);
    expect(body[1].inlines[0].text).toContain(note.slice(0, 50));
  },
);

test("the example of templates.md gives what the page says", () => {
  const [, data] = /^`(\{"id".*)`:$/m.exec(readFileSync("docs/templates.md", "utf8"))!;
  const [body] = codeBlocks("docs/templates.md", "liquid");
  expect(render(body!, data)).toEqual({ body: codeBlocks("docs/templates.md", "json")[1] });
});
