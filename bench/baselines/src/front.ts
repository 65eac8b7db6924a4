import { createHash, randomUUID, timingSafeEqual } from "node:crypto";
import Fastify from "fastify";
import { type BatchItem, type EventInput, eventOperations } from "../../../dist/protocol/api/events.js";
import { generateSigningKey } from "../../../dist/protocol/secrets.js";
import type { Job, Webhook } from "./sender.js";

export interface Backend {
  register(webhook: Webhook): unknown;
  /** The publish is acknowledged when this resolves. */
  enqueue(jobs: Job[]): unknown;
  setPaused?(webhookId: string, paused: boolean): void;
}

interface InOrg<Body> {
  Headers: { "inturn-org": string };
  Body: Body;
}

const sha256 = (text: string) => createHash("sha256").update(text).digest();

/** The calls that the benchmark makes, with Inturn's own schemas and a hashed key. */
export async function serve(backend: Backend) {
  const authorization = sha256(`Bearer ${process.env.INTURN_OPERATOR_KEY}`);
  const subscribers = new Map<string, { id: string; sequence: number }[]>();

  async function publish(items: BatchItem[], defaultOrg: string) {
    const now = new Date();
    const jobs: Job[] = [];
    const published = items.map(({ type, object, data, org = defaultOrg }) => {
      const event = {
        id: `evt_${randomUUID().replaceAll("-", "")}`,
        type,
        createdAt: now.getTime() * 1000,
        orgId: 1,
        apiVersion: "1",
        objectType: object?.type ?? null,
        objectId: object ? String(object.id) : null,
        data: JSON.stringify(data),
      };
      for (const webhook of subscribers.get(`${org} ${type}`) ?? []) {
        jobs.push({ webhookId: webhook.id, sequence: ++webhook.sequence, event });
      }
      return { id: event.id, type, created_at: now.toISOString() };
    });
    await backend.enqueue(jobs);
    return published;
  }

  const app = Fastify({ bodyLimit: 16 * 2 ** 20, ajv: { customOptions: { strict: false, coerceTypes: false } } });
  app.addHook("onRequest", (request, reply, done) => {
    if (timingSafeEqual(sha256(request.headers.authorization ?? ""), authorization)) done();
    else reply.code(401).send();
  });
  const schemaOf = ({ body, response }: { body: object; response: object }) => ({
    schema: { body, response: { 202: response } },
  });

  app.post<InOrg<EventInput>>("/v1/events", schemaOf(eventOperations.publish), async ({ body, headers }, reply) => {
    reply.code(202);
    return (await publish([body], headers["inturn-org"]))[0];
  });
  app.post<InOrg<{ events: BatchItem[] }>>(
    "/v1/events/batch",
    schemaOf(eventOperations.publishBatch),
    async ({ body, headers }, reply) => {
      reply.code(202);
      return { data: await publish(body.events, headers["inturn-org"]) };
    },
  );
  app.post<InOrg<{ url: string; events: string[] }>>("/v1/webhooks", async ({ body, headers }) => {
    const webhook = { id: `wh_${randomUUID()}`, url: body.url, secret: generateSigningKey("hmac").secret };
    await backend.register(webhook);
    const subscriber = { id: webhook.id, sequence: 0 };
    for (const type of body.events) {
      const key = `${headers["inturn-org"]} ${type}`;
      subscribers.set(key, [...(subscribers.get(key) ?? []), subscriber]);
    }
    return webhook;
  });
  if (backend.setPaused) {
    for (const action of ["pause", "resume"]) {
      app.post<{ Params: { id: string } }>(`/v1/webhooks/:id/${action}`, async ({ params }) =>
        backend.setPaused?.(params.id, action === "pause"),
      );
    }
  }
  // An org is only a part of the subscribers' key here, so there is nothing to create.
  app.put("/v1/orgs/:uid", async () => ({}));
  app.get("/readyz", async () => ({}));

  // Ending through exit() lets --cpu-prof write its file.
  process.on("SIGTERM", () => process.exit());
  await app.listen({ host: "127.0.0.1", port: Number(process.env.INTURN_PORT) });
}
