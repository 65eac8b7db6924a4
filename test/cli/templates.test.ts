import { join } from "node:path";
import { expect, it } from "vitest";
import { sharedServer } from "../client/server.js";
import { userProject } from "../client/user-project.js";
import { cliForNewOrg, jsonLines } from "./run-cli.js";

const server = sharedServer();
const url = "http://127.0.0.1:1/hook";

it("previews and sets a template from a file", async () => {
  const { run, json, client } = await cliForNewOrg(server);
  const file = join(userProject({ "body.liquid": '\uFEFF{"n": {{ data }}}\r\n' }), "body.liquid");
  const { id } = await client.events.publish({ type: "a", data: 7 });
  expect((await run("webhooks", "preview", `@${file}`, id)).stdout).toBe('{"n": 7}\n');
  expect(await run("webhooks", "preview", `@${file}`)).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("line 1"),
  });
  const created = await json("webhooks", "create", "--url", url, "--events", "b", "--template", `form@${file}`);
  expect(created.template.content_type).toMatch(/form-urlencoded/);
  expect((await json("webhooks", "update", created.id, "--template", "none")).template).toBeNull();
});

it("imports templates and CloudEvents, and its check refuses a template that the server would", async () => {
  const { run, client, uid: org } = await cliForNewOrg(server);
  const row = (uid: string, settings: object) => ({
    kind: "webhook",
    org,
    uid,
    url,
    events: ["b"],
    secret: "sixteen-characters",
    ...settings,
  });
  const rows = [row("own", { template: { body: "{{ data | json }}" } }), row("cloud", { format: "cloudevents" })];
  const folder = userProject({
    "good.jsonl": jsonLines(rows),
    "bad.jsonl": jsonLines([row("bad", { template: { body: "{% if" } })]),
  });
  expect(await run("import", join(folder, "bad.jsonl"), "--dry-run")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("template.body"),
  });
  expect((await run("import", join(folder, "good.jsonl"))).code).toBe(0);
  expect(await client.webhooks.get("own")).toMatchObject({ template: { body: "{{ data | json }}" } });
  expect(await client.webhooks.get("cloud")).toMatchObject({ format: "cloudevents" });
});
