import { onTestFinished } from "vitest";
import { createClient } from "#dist/client/index";
import { startServerProcess } from "../support/server-process.js";

/** A real server, its client, and the environment in which a program finds it. */
export async function realSender(settings = {}) {
  const sender = await startServerProcess(settings);
  onTestFinished(() => sender.stop());
  const { url, key } = sender;
  return { sender, client: createClient({ url, apiKey: key }), env: { INTURN_URL: url, INTURN_API_KEY: key } };
}
