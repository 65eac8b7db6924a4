// A sender with none of Inturn's code, so that a slow signer or transport cannot hide in the comparison.
import { createHmac } from "node:crypto";
import { Client } from "undici";
import { serveFromMemory } from "./loops.js";
import type { Job, Webhook } from "./sender.js";

const receivers = new Map<string, { client: Client; path: string; secret: string; key: Buffer }>();

function register({ id, url, secret }: Webhook) {
  const { origin, pathname } = new URL(url);
  const key = Buffer.from(secret.replace("whsec_", ""), "base64");
  receivers.set(id, { client: new Client(origin), path: pathname, secret, key });
}

function deliver({ webhookId, sequence, event }: Job): Promise<void> {
  const receiver = receivers.get(webhookId);
  if (!receiver) throw new Error(`Webhook ${webhookId} is not registered.`);
  const { client, path, secret, key } = receiver;
  const body = Buffer.from(`{"id":"${event.id}","type":"${event.type}","sequence":${sequence},"data":${event.data}}`);
  const timestamp = String(Math.floor(Date.now() / 1000));
  const headers = {
    "content-type": "application/json",
    "webhook-id": event.id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${createHmac("sha256", key).update(`${event.id}.${timestamp}.`).update(body).digest("base64")}`,
    "x-signature": createHmac("sha256", secret).update(`${timestamp}.`).update(body).digest("hex"),
  };
  // Of undici's interfaces this is the quickest, since it makes no stream for the answer.
  return new Promise((resolve, reject) => {
    client.dispatch(
      { method: "POST", path, headers, body },
      {
        onRequestStart() {},
        onResponseStart: (_, status) => void (status >= 300 && reject(new Error(`The receiver answered ${status}.`))),
        onResponseEnd: () => resolve(),
        onResponseError: (_, error) => reject(error),
      },
    );
  });
}

await serveFromMemory(register, deliver);
