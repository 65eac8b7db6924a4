import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { together } from "../concurrency.js";
import { compareWithTwins, enter, enterVariants } from "../entrants.js";
import type { Workload } from "../flow.js";
import { measureRates, RATE } from "../measure.js";
import { Table } from "../report/table.js";
import type { Scenario, Trial } from "../trial.js";
import { A, B, ONE_WEBHOOK } from "../workloads.js";

export const perObjectOrder: Scenario = async (trial) => {
  const table = new Table("Order per object", "One webhook whose answers take 50 ms, and events about 101 objects.");
  const workload: Workload = { ...ONE_WEBHOOK, objects: 101, sink: { delayMs: 50 } };
  const strict = await enter(trial, trial.stores, workload);
  const perObject = await enterVariants(trial, "`per_object` with 32 in flight", {
    ...workload,
    webhook: { ordering: "per_object", max_in_flight: 32 },
  });
  await measureRates(trial, table, [...strict, ...perObject]);
  compareWithTwins(table, perObject, RATE, "Ratio to `strict`", { atLeast: 25 });
  return [table];
};

/** A schema that requires every field of `value`, with its type. */
function schemaOf(value: unknown): object {
  if (value === null) return { type: "null" };
  if (Array.isArray(value)) return { type: "array", items: schemaOf(value[0]) };
  if (typeof value !== "object") return { type: typeof value };
  const properties = Object.fromEntries(Object.entries(value).map(([name, field]) => [name, schemaOf(field)]));
  return { type: "object", properties, required: Object.keys(value), additionalProperties: false };
}

export const filtersAndSchemas: Scenario = async (trial) => {
  const table = new Table(
    "A with filters and schemas",
    "Each webhook has a filter of two conditions, and each type a schema of all its fields. Every event passes both.",
  );
  const filter = { "data.card.status": "verified", "data.amount": { $gte: 1000 } };
  const plain = await enter(trial, trial.stores, A);
  const checked = await enterVariants(trial, "with both", { ...A, webhook: { filter } });
  await together(checked, async ({ flow: { server, events } }) => {
    const schema = schemaOf(JSON.parse(events.dataOf(0)));
    for (let group = 0; group < A.groups; group++)
      await server.read("PUT", `/v1/event-types/${events.typeOf(group)}`, { schema });
  });
  await measureRates(trial, table, [...plain, ...checked]);
  compareWithTwins(table, checked, RATE, "Ratio to neither");
  return [table];
};

export const templates: Scenario = async (trial) => {
  const table = new Table(
    "B with a template",
    "Each webhook's body has a sentence with three values, and the whole data.",
  );
  const body = '{"text":"{{ type }}: {{ data.amount }} on {{ object.id }}","data":{{ data | json }}}';
  const plain = await enter(trial, trial.stores, B);
  const shaped = await enterVariants(trial, "with a template", { ...B, webhook: { template: { body } } });
  await measureRates(trial, table, [...plain, ...shaped]);
  compareWithTwins(table, shaped, RATE, "Ratio to none", { atLeast: 0.8 });
  return [table];
};

/** Starts a server that gives one answer to everything, and gives its URL. */
async function answering(trial: Trial, body: string) {
  const server = createServer((request, response) => request.resume().on("end", () => response.end(body)));
  await once(server.listen(0, "127.0.0.1"), "listening");
  trial.atEnd(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

export const tracing: Scenario = async (trial) => {
  const table = new Table("B with tracing", "One attempt in a hundred is sampled, and exported over OTLP.");
  const plain = await enter(trial, trial.stores, B);
  const traced = await enterVariants(trial, "with tracing", B, {
    OTEL_EXPORTER_OTLP_ENDPOINT: await answering(trial, ""),
    OTEL_TRACES_SAMPLER: "traceidratio",
    OTEL_TRACES_SAMPLER_ARG: "0.01",
  });
  await measureRates(trial, table, [...plain, ...traced]);
  compareWithTwins(table, traced, RATE, "Ratio to none", { atLeast: 0.8 });
  return [table];
};

export const oauth2: Scenario = async (trial) => {
  const table = new Table("B with OAuth2", "Each webhook sends a bearer token of 900 characters, which lasts an hour.");
  const token = JSON.stringify({ access_token: "t".repeat(900), token_type: "Bearer", expires_in: 3600 });
  const token_url = `${await answering(trial, token)}/token`;
  const auth = { type: "oauth2", token_url, client_id: "bench", client_secret: "bench" };
  const plain = await enter(trial, trial.stores, B);
  const signedIn = await enterVariants(trial, "with OAuth2", { ...B, webhook: { auth } });
  await measureRates(trial, table, [...plain, ...signedIn]);
  compareWithTwins(table, signedIn, RATE, "Ratio to none", { atLeast: 0.8 });
  return [table];
};
