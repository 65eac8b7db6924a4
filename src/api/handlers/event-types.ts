import type { CatalogEntry, eventTypeOperations } from "../../protocol/api/event-types.js";
import { type Declaration, declarationText, sliceDeclarations } from "../../protocol/declaration.js";
import { LIMITS } from "../../protocol/limits.js";
import { invalidField, Problem } from "../../protocol/problem.js";
import { sliceData } from "../../protocol/raw-json.js";
import { schemaViolation } from "../../rules/event-schema.js";
import { checkOnThread } from "../../store/events/schema-threads.js";
import { type Handlers, JsonText } from "../call.js";
import { requireOwnType } from "../event-drafts.js";

type Given = Partial<CatalogEntry> & { name: string };

/** Throws a Problem at the first that is bad. `texts` are their schemas and examples as written. */
async function checkDeclarations(
  given: Given[],
  texts: ReturnType<typeof sliceDeclarations>,
  pathOf: (at: number) => string,
): Promise<Declaration[]> {
  const checked = new Map<string, Declaration>();
  for (const [at, { name, description = null, deprecated = false }] of given.entries()) {
    const path = pathOf(at);
    const { schema = null, example = null } = texts[at] ?? {};
    requireOwnType(`${path}name`, name);
    if (checked.has(name)) throw invalidField(`${path}name`, `repeats ${name}. Declare each type once.`);
    if (Buffer.byteLength(`${schema}${example}`) > LIMITS.eventBytes)
      throw new Problem(
        "too_large",
        `The schema and example of ${name} are larger than the limit of 1 MiB.`,
        `${path}schema`,
      );
    if (schema !== null) {
      const [mistake, fault] = await checkOnThread(0, { schema, data: example === null ? [] : [example], isNew: true });
      if (mistake) throw invalidField(`${path}schema`, `of ${name} ${mistake.reason}`);
      if (fault) throw schemaViolation(name, `${path}example`, fault);
    }
    checked.set(name, { name, description, deprecated, schema, example });
  }
  return [...checked.values()];
}

export const eventTypeHandlers: Handlers<keyof typeof eventTypeOperations> = {
  listEventTypes: async ({ store, org, query }) =>
    JsonText.ofPage(await store.run("listEventTypes", { orgId: org?.id, ...query })),

  async declareEventType({ store, params, body, json, context }) {
    const declarations = await checkDeclarations([{ ...params, ...body }], sliceDeclarations(json.text, 1), () => "");
    await store.run("declareEventTypes", declarations, context());
    return new JsonText(declarationText(declarations[0] as Declaration));
  },

  async declareEventTypes({ store, body: { types }, json, context }) {
    // Were `types` given twice, the texts would be those of the list that parsing drops.
    const texts = sliceDeclarations(sliceData(json.text, 1, { name: "types" })[0]?.text ?? "[]", 2);
    await store.run("declareEventTypes", await checkDeclarations(types, texts, (at) => `types[${at}].`), context());
  },

  async deleteEventType({ store, params, context }) {
    requireOwnType("name", params.name);
    while (!(await store.run("deleteEventType", params.name, context())));
  },
};
