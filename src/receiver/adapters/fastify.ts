import type { FastifyPluginAsync } from "fastify";
import type { Endpoint } from "./endpoint.js";
import { answerNodeRequest } from "./node.js";

/** Register it with the route as `prefix`. The application's own routes keep their body parsers. */
export function fastifyPlugin(receiver: Endpoint): FastifyPluginAsync {
  return async (scope) => {
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser("*", (_request, _payload, done) => done(null));
    scope.post("/", async (request, reply) => {
      const { status, headers, body } = await answerNodeRequest(receiver, request.raw);
      return reply.code(status).headers(headers).send(body);
    });
  };
}
