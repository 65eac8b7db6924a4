import { STATUS_CODES } from "node:http";
import type { FastifyError, FastifyReply } from "fastify";
import type { ProblemBody } from "../protocol/api/common.js";
import { Problem } from "../protocol/problem.js";

export const PROBLEM_TYPE = "application/problem+json";

export function problemText({ status, code, message: detail, field }: Problem): string {
  const body: ProblemBody = { type: "about:blank", title: STATUS_CODES[status] ?? "", status, code, detail, field };
  return JSON.stringify(body);
}

export function toProblem(error: unknown): Problem {
  if (error instanceof Problem) return error;
  const { statusCode = 500, message, code } = error as FastifyError;
  if (statusCode === 413) {
    return new Problem("too_large", "The body is larger than the limit: 1 MiB for an event, and 16 MiB for a batch.");
  }
  if (statusCode === 404) return new Problem("not_found", "There is no such file.");
  if (statusCode < 500 || code === "ECONNRESET")
    return new Problem("unreadable_request", `The request cannot be read: ${message}.`);
  return new Problem("internal_error", "Something went wrong in Inturn. Its log has the cause.", undefined, {
    cause: error,
  });
}

export function problemHeaders({ status }: Problem): Record<string, string> {
  return {
    "content-type": PROBLEM_TYPE,
    ...((status === 429 || status === 503) && { "retry-after": "1" }),
    ...(status === 401 && { "www-authenticate": "Bearer" }),
  };
}

export function sendProblem(reply: FastifyReply, problem: Problem): void {
  // As bytes, or Fastify would add a charset that this media type does not have.
  void reply
    .code(problem.status)
    .headers(problemHeaders(problem))
    .send(Buffer.from(problemText(problem)));
}
