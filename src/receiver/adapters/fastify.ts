import type { FastifyInstance } from "fastify";
import type { Endpoint } from "./endpoint.js";
import { answerNodeRequest } from "./node.js";

/** Register it with the route as `prefix`. The application's own routes keep their body parsers. */
export function fastifyPlugin(receiver: Endpoint) {
  // With Fastify's types in the signature, every program that uses the kit would have to install it.
  return async (instance: object): Promise<void> => {
    const scope = instance as FastifyInstance;
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser("*", (_request, _payload, done) => done(null));
    scope.post("/", async (request, reply) => {
      const { status, headers, body } = await answerNodeRequest(receiver, request.raw);
      return reply.code(status).headers(headers).send(body);
    });
  };
}
