import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { expect, onTestFinished, test } from "vitest";
import { createAuthority } from "../support/certificates.js";
import { programs } from "../support/programs.js";
import { startServerProcess } from "../support/server-process.js";
import { listen } from "./transport-support.js";

test.skipIf(!programs.OpenSSL)("a running server delivers over HTTPS, to a trusted certificate only", async () => {
  const [trusted, unknown] = [createAuthority("Trusted"), createAuthority("Unknown")];
  const server = await startServerProcess({ NODE_EXTRA_CA_CERTS: trusted.path("ca.pem") });
  onTestFinished(async () => {
    await server.stop();
    for (const authority of [trusted, unknown]) authority.remove();
  });
  async function subscribe({ host }) {
    const verified: unknown[] = [];
    const { port, sockets } = await listen(
      createServer(host, async (request, response) => {
        verified.push(new Webhook(secret).verify(await text(request), request.headers as never));
        response.writeHead(200).end("Thanks");
      }),
    );
    const { id, secret } = await server.api.post("/v1/webhooks", {
      url: `https://localhost:${port}/in`,
      events: ["*"],
    });
    const log = async () => (await server.api.get(`/v1/webhooks/${id}/deliveries`)).data.reverse();
    return { verified, sockets, log };
  }
  const [good, bad] = [await subscribe(trusted), await subscribe(unknown)];

  await server.api.post("/v1/events/batch", { events: [1, 2, 3].map((data) => ({ type: "tick", data })) });
  const succeeded = { status: "succeeded", attempts: [{ status_code: 200, response_body: "Thanks" }] };
  await expect.poll(good.log).toMatchObject([succeeded, succeeded, succeeded]);
  expect(good.verified).toMatchObject([{ data: 1 }, { data: 2 }, { data: 3 }]);
  expect(good.sockets).toHaveLength(1);
  const refused = { status: "retrying", attempts: [{ error: expect.stringMatching(/not from a trusted authority/) }] };
  await expect.poll(async () => (await bad.log())[0]).toMatchObject(refused);
  expect(bad.verified).toEqual([]);
});
