import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../support/ports.js";
import { programs } from "../support/programs.js";
import { startTestServer } from "../support/test-server.js";
import { button, heading, link, sees } from "./browser.js";
import type { Stage } from "./stage.js";

/** Runs the manual's server block, with its ports and files replaced. */
function startNginx(port: number, upstream: string) {
  const folder = mkdtempSync(join(tmpdir(), "nginx-"));
  const request =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1 -keyout key.pem -out cert.pem";
  execFileSync(programs.OpenSSL!, request.split(" "), { cwd: folder, stdio: "pipe" });
  const server = /```nginx\n(.*?)```/s
    .exec(readFileSync("docs/deploy.md", "utf8"))![1]
    .replace("listen 443", `listen 127.0.0.1:${port}`)
    .replace("http://127.0.0.1:7117", upstream)
    .replaceAll("/etc/nginx/tls", folder);
  const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (name) => `${name}_temp_path ${folder}/${name};`,
  );
  const main = `daemon off; master_process off; pid ${folder}/pid; events {}`;
  writeFileSync(join(folder, "nginx.conf"), `${main} http { access_log off; ${paths.join(" ")} ${server} }`);
  const nginx = spawn(programs.nginx!, ["-e", "stderr", "-c", join(folder, "nginx.conf")], { stdio: "inherit" });
  const ended = once(nginx, "close");
  onTestFinished(async () => {
    nginx.kill();
    await ended;
    rmSync(folder, { recursive: true });
  });
}

export function nginxTests(stage: Stage) {
  test.runIf(programs.nginx && programs.OpenSSL)(
    "all works behind the manual's nginx, with TLS and under a path",
    async () => {
      const port = await freePort();
      const publicUrl = `https://127.0.0.1:${port}/webhooks`;
      const { api, url, settings } = await startTestServer("sqlite", { publicUrl, brandColor: "0a7d55" });
      startNginx(port, url);
      const page = await stage.openPage({ ignoreHTTPSErrors: true });
      await expect.poll(async () => (await page.request.get(`${publicUrl}/readyz`)).status()).toBe(200);

      await page.goto(publicUrl);
      await heading(page, /Sign in/);
      await page.goto(`${(await api.post("/v1/console-links")).url}&to=/webhooks/new`);
      const receiver = stage.endpoint();
      await page.getByLabel("URL").first().fill(receiver.url);
      await page.getByRole("checkbox", { name: "All events" }).check();
      await button(page, "Create webhook").click();
      await link(page, "Go to the webhook").click();

      // Past nginx's own limit on a body, and with a slash in a part of the path.
      const headers = { authorization: `Bearer ${settings.operatorKey}` };
      const events = ["a", "b"].map((letter) => ({ type: "orders/create", data: letter.repeat(600_000) }));
      expect((await page.request.post(`${publicUrl}/v1/events/batch`, { headers, data: { events } })).status()).toBe(
        202,
      );
      const declared = await page.request.put(`${publicUrl}/v1/event-types/orders%2Fcreate`, { headers, data: {} });
      expect(await declared.json()).toMatchObject({ name: "orders/create" });
      await page.reload();
      await page.getByRole("row", { name: /Succeeded orders.*#2/ }).waitFor();

      await page.goto(`${publicUrl}/docs/#/listWebhooks`);
      await sees(page, `curl "${publicUrl}/v1/webhooks"`);
      await link(page, "Introduction").click();
      await link(page, /^Console$/).click();
      await heading(page, "Overview");
    },
  );
}
