import type { AddressInfo } from "node:net";
import type { FastifyInstance } from "fastify";
import { createApp } from "../api/app.js";
import type { Clock } from "../delivery/clock.js";
import type { Log } from "../services/log.js";
import { Services } from "../services/services.js";
import type { Supervisor } from "../store/backend.js";
import { lockFolder } from "../store/sqlite/folder-lock.js";
import { findEncryptionKey, prepareFolder, refuseIfMoved } from "./data-folder.js";
import { openStore } from "./open-store.js";
import { provideOperatorKey } from "./operator-key.js";
import type { Settings } from "./settings.js";
import { socketBudget } from "./socket-budget.js";
import { tracingProtocol } from "./tracing-protocol.js";
import { version } from "./version.js";

/** How long a stop waits for clients that are slow to finish their requests. */
const SLOW_CLIENT_MS = 3000;

/** A running Inturn, from the opening of its store to its closing. */
export interface Instance {
  services: Services;
  app: FastifyInstance;
  /** Gives the base URL. */
  listen(): Promise<string>;
  stop(): Promise<void>;
}

async function listen(app: FastifyInstance, { host, port }: Settings): Promise<string> {
  await app.listen({ host, port }).catch((error: Error) => {
    throw new Error(`INTURN_HOST and INTURN_PORT (${host}, ${port}) cannot be listened on: ${error.message}`);
  });
  const bound = app.server.address() as AddressInfo;
  const address = ["0.0.0.0", "::"].includes(bound.address) ? "127.0.0.1" : bound.address;
  return `http://${address.includes(":") ? `[${address}]` : address}:${bound.port}`;
}

async function closeApp(app: FastifyInstance, services: Services): Promise<void> {
  // A kept-alive connection is idle only between two requests, and must be caught then.
  const closeIdle = setInterval(() => app.server.closeIdleConnections(), 10);
  const closeAll = setTimeout(
    () => app.server.closeAllConnections(),
    SLOW_CLIENT_MS + services.settings.deliveryTimeout,
  );
  await app.close();
  clearInterval(closeIdle);
  clearTimeout(closeAll);
}

export async function startInstance(
  settings: Settings,
  { clock, log, supervisor }: { clock: Clock; log: Log; supervisor: Supervisor },
): Promise<Instance> {
  const sockets = socketBudget();
  const undo: (() => unknown)[] = [];
  const stop = async () => {
    for (const step of undo.splice(0).reverse()) await step();
  };
  try {
    if (!settings.databaseUrl) {
      prepareFolder(settings.dataDir);
      undo.push(await lockFolder(settings.dataDir));
      refuseIfMoved(settings.dataDir);
    }
    const encryptionKey = findEncryptionKey(settings);
    const store = await openStore(settings, encryptionKey, () => clock.now(), supervisor);
    undo.push(() => store.close());

    const protocol = tracingProtocol(process.env);
    const tracing = protocol && (await (await import("../services/tracing.js")).startTracing(protocol, settings, log));
    undo.push(() => tracing?.stop());
    if (settings.noticeOrg && !(await store.run("findOrg", settings.noticeOrg)))
      log.warn({ org: settings.noticeOrg }, "INTURN_NOTICE_ORG names no org. Create it, or notices are not copied.");

    const services = new Services({ store, clock, log, sockets, tracing }, settings);
    await provideOperatorKey(services, settings, encryptionKey, log);
    const app = createApp(services, { ...settings, version });
    await app.ready();
    undo.push(() => services.stop(closeApp(app, services)));
    await services.start();
    return { services, app, listen: () => listen(app, settings), stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
