import { hash } from "node:crypto";
import { Type } from "@sinclair/typebox";
import type { FastifyInstance, FastifyRequest } from "fastify";
import type { Operation } from "../protocol/api/operation.js";
import { type OperationName, operations } from "../protocol/api/operations.js";
import type { Org } from "../protocol/api/orgs.js";
import { LIMITS } from "../protocol/limits.js";
import { invalidField } from "../protocol/problem.js";
import { minify } from "../protocol/raw-json.js";
import type { Services } from "../services/services.js";
import type { Caller } from "../store/access/tokens.js";
import { quotingScope } from "../store/core/idempotency.js";
import type { CallContext, Store } from "../store/store.js";
import { type createAuthorizer, namedOrg, resolveOrg } from "./authorize.js";
import { BodyBudget } from "./body-budget.js";
import { type ApiCall, type Handlers, JsonText } from "./call.js";
import { BATCH_LEVEL, SINGLE_LEVEL } from "./event-drafts.js";
import { accessHandlers } from "./handlers/access.js";
import { deliveryHandlers } from "./handlers/deliveries.js";
import { eventTypeHandlers } from "./handlers/event-types.js";
import { eventHandlers } from "./handlers/events.js";
import { orgHandlers } from "./handlers/orgs.js";
import { recoveryHandlers } from "./handlers/recovery.js";
import { templateHandlers } from "./handlers/templates.js";
import { webhookHandlers } from "./handlers/webhooks.js";
import { decodeBody, readJsonBody } from "./json-body.js";
import { mountPath } from "./mount.js";
import { OpenCalls, signalOf } from "./open-calls.js";
import { createValidator } from "./validation.js";

const handlers: Handlers = {
  ...eventHandlers,
  ...eventTypeHandlers,
  ...webhookHandlers,
  ...templateHandlers,
  ...deliveryHandlers,
  ...recoveryHandlers,
  ...orgHandlers,
  ...accessHandlers,
};

const NOTHING = Type.Object({}, { additionalProperties: false });
const NO_BODY = readJsonBody("", SINGLE_LEVEL);
/** Room for an event's other fields beside data of the full size. */
const BODY_BYTES = LIMITS.eventBytes + 16 * 1024;
const PUBLIC_BODY_BYTES = 8 * 1024;

declare module "fastify" {
  interface FastifyRequest {
    caller: Caller | undefined;
  }
}

function readIdempotencyKey(request: FastifyRequest): string | undefined {
  const given = request.method === "POST" ? (request.headers["idempotency-key"] as string | undefined) : undefined;
  if (given === undefined) return undefined;
  const key = /^"(.*)"$/.exec(given)?.[1]?.replace(/\\(["\\])/g, "$1") ?? given;
  if (key === "" || key.length > LIMITS.nameLength)
    throw invalidField("Idempotency-Key", `must be 1 to ${LIMITS.nameLength} characters.`);
  return key;
}

function contextOf(
  request: FastifyRequest,
  operation: Operation,
  org: Org | undefined,
  key: string | undefined,
  text: string,
): CallContext {
  const { caller } = request;
  const actor = caller && { keyId: caller.origin, name: caller.name, isOfOrg: caller.org !== null };
  if (key === undefined) return { actor };
  const path = `${caller?.id} ${org?.id} ${operation.path} ${JSON.stringify(request.params)}`;
  const scope = org && operation.quotesResponses ? quotingScope(org.id, path) : path;
  return {
    actor,
    idempotency: { scope, key, orgId: org?.id ?? null, fingerprint: hash("sha256", minify(text), "base64url") },
  };
}

/** The store for a read, whose calls are dropped once nobody waits for them. */
function droppedAt(signal: AbortSignal, store: Store): Pick<Store, "run"> {
  return { run: (name, ...[input]) => store.run(name, ...([input, { signal }] as never)) };
}

/** Serves each operation: authorise, read the body, validate, find the org, and only then act. */
export function addRoutes(
  app: FastifyInstance,
  services: Services,
  authorize: ReturnType<typeof createAuthorizer>,
): void {
  const { store, keysAndOrgs, dispatcher } = services;
  const bodies = new BodyBudget();
  const openCalls = new OpenCalls();
  app.decorateRequest("caller", undefined);

  for (const [name, operation] of Object.entries(operations) as [OperationName, Operation][]) {
    const { access } = operation;
    const handle = handlers[name] as (call: ApiCall<unknown>) => Promise<unknown>;
    const isBatch = operation.publishes === "batch";
    const findOrg = (uid: string | undefined) =>
      operation.publishes ? keysAndOrgs.recallOrg(uid) : keysAndOrgs.requireOrg(uid);
    const bodyLimit = operation.bodyBytes ?? (access === "public" ? PUBLIC_BODY_BYTES : BODY_BYTES);
    const checkParams = operation.params && createValidator(operation.params, "url");
    const checkQuery = createValidator(operation.query ?? NOTHING, "url");
    const checkBody = operation.body && createValidator(operation.body, "body");

    app.route({
      method: operation.method,
      url: operation.path.replace(/\{(\w+)\}/g, ":$1"),
      bodyLimit,
      // Before the body is read, so that a stranger cannot make the server hold one.
      async onRequest(request, reply) {
        // The label is not used, and Fastify would refuse one that is empty or malformed.
        if (request.headers["content-type"] !== undefined) request.headers["content-type"] = "application/json";
        if (access === "public") return;
        request.caller = await authorize(request.headers, access);
        if (request.caller.org) openCalls.admit(request.caller.org.id, reply.raw);
        return bodies.admit(request.caller, request.headers, bodyLimit, reply.raw);
      },
      async handler(request, reply) {
        const { caller, params, query } = request;
        checkParams?.(params);
        checkQuery(query);
        const allOrgs = (query as { all_orgs?: boolean }).all_orgs === true;
        const org = await resolveOrg(findOrg, operation.org, caller, namedOrg(request.headers), allOrgs);
        const json =
          checkBody && request.body
            ? readJsonBody(decodeBody(request.body as Buffer), isBatch ? BATCH_LEVEL : SINGLE_LEVEL)
            : NO_BODY;
        // The text has taken its place, and the request may yet wait for the disk.
        request.body = undefined;
        checkBody?.(json.value);
        const idempotencyKey = readIdempotencyKey(request);
        const signal = operation.method === "GET" ? signalOf(reply.raw) : undefined;
        if (signal && caller?.org) await openCalls.takeTurnToRead(caller.org.id, reply.raw, signal);
        if (operation.followsAttempts) await dispatcher.settle(org?.id);

        const handling = handle({
          services,
          store: signal ? droppedAt(signal, store) : store,
          caller,
          org,
          params,
          query,
          body: json.value,
          json,
          idempotencyKey,
          headers: request.headers,
          context: () => contextOf(request, operation, org, idempotencyKey, json.text),
          baseUrl: () =>
            services.settings.publicUrl ?? `${request.protocol}://${request.host}${mountPath(request.raw)}`,
        } as ApiCall<unknown>);
        if (!signal && caller?.org) openCalls.countUntilEnded(caller.org.id, reply.raw, handling);
        const answer = await handling;
        reply.code(operation.status);
        if (operation.status === 204) return reply.send();
        // An answer may hold a secret or a payload. Those to a publish do not, and are the ones that must be quick.
        if (operation.status !== 202) reply.header("cache-control", "no-store");
        reply.type("application/json; charset=utf-8");
        const text = answer instanceof JsonText ? answer.text : JSON.stringify(answer);
        if (signal && caller?.org) openCalls.countAnswer(reply.raw, text.length);
        return text;
      },
    });
  }
}
