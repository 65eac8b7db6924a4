// A thread for the templates that take too long to render beside other orgs' work.
import { parentPort } from "node:worker_threads";
import { TEMPLATE_LIMITS } from "../../protocol/template.js";
import { loadParser } from "../../rules/template/engine.js";
import { type Rendered, type RenderJob, renderTemplate } from "../../rules/template/template.js";
import { finishesWithin } from "../../rules/time-limit.js";

loadParser();

parentPort?.on("message", (job: RenderJob) => {
  let rendered: Rendered = {
    error: `The template took more than the limit of ${TEMPLATE_LIMITS.templateSeconds} s. Simplify it.`,
  };
  finishesWithin(TEMPLATE_LIMITS.templateSeconds * 1000, () => {
    rendered = renderTemplate(job);
  });
  parentPort?.postMessage(rendered);
});
