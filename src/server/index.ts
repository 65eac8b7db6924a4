import type { IncomingMessage, ServerResponse } from "node:http";

import { stripBasePath } from "../api/mount.js";
import { problemHeaders, problemText } from "../api/problems.js";
import {
  type AnyEvents,
  type Client,
  createClient,
  type EventToPublish,
  type Fetch,
  type Published,
  type Queryable,
} from "../client/index.js";
import { type Clock, systemClock } from "../delivery/clock.js";
import { Problem } from "../protocol/problem.js";
import { operatorNamed } from "../services/key-and-org-cache.js";
import type { Log } from "../services/log.js";
import { newToken } from "../store/access/tokens.js";
import { createLog } from "./create-log.js";
import { type Instance, startInstance } from "./instance.js";
import { type PublishOptions, publishDirectly } from "./library-publish.js";
import type { SettingOptions } from "./setting-names.js";
import { readSettings } from "./settings.js";

export { InturnError, jsonText } from "../client/index.js";
export type { Clock, Log, PublishOptions, Queryable };

export interface InturnOptions extends SettingOptions {
  /** The path that `handler` is mounted under, where the framework does not strip it as Express does. */
  basePath?: string;
  /** By default, JSON lines on standard output. */
  logger?: Log;
  /** For tests: the time that retries, expiry and retention go by. */
  clock?: Clock;
  /** Called when Inturn has stopped by itself, because a newer release has changed its database. */
  onHalt?(reason: Error): void;
}

export interface Inturn<Events = AnyEvents> {
  /** Opens the database and starts sending. */
  start(): Promise<void>;
  /** Starts if need be, serves the API and console on `host` and `port`, and gives the base URL. */
  listen(): Promise<string>;
  /** Lets attempts in flight finish, records them, and closes the database. */
  stop(): Promise<void>;
  /** Publishes with the caller's PostgreSQL transaction. The event gets its id and time once that commits. */
  publish(event: EventToPublish<Events>, options: PublishOptions & { transaction: Queryable }): Promise<void>;
  /** Resolves once the event and its deliveries are on disk. */
  publish(event: EventToPublish<Events>, options?: PublishOptions & { transaction?: never }): Promise<Published>;
  /** Every call of the API, made as an operator and without a network. */
  client: Client<Events>;
  /** The API and console, to mount in a server of your own. */
  handler(request: IncomingMessage, response: ServerResponse): void;
}

function fetchFrom(running: () => Instance): Fetch {
  return async (url, { method, headers, body }) => {
    const request = {
      url,
      method: method as "GET",
      headers: Object.fromEntries(new Headers(headers)),
      body: body as string,
    };
    const answer = await running().app.inject(request);
    return new Response(answer.body || null, {
      status: answer.statusCode,
      headers: answer.headers as Record<string, string>,
    });
  };
}

function refuse(response: ServerResponse, problem: Problem): void {
  response.writeHead(problem.status, problemHeaders(problem)).end(problemText(problem));
}

/** `Events` maps each of your event types to the type of its `data`. Options are the settings, in camelCase. */
export function createInturn<Events = AnyEvents>(options: InturnOptions = {}): Inturn<Events> {
  const { basePath: givenPath = "", logger, clock = systemClock, onHalt, ...settingOptions } = options;
  const settings = readSettings(settingOptions);
  const basePath = givenPath.replace(/^\/*/, "/").replace(/\/+$/, "");
  const log = logger ?? createLog(settings.logLevel);
  const apiKey = newToken("key");
  let starting: Promise<Instance> | undefined;
  let stopping: Promise<void> | undefined;
  let instance: Instance | undefined;
  let ownUrl: string | undefined;
  let startAborter: AbortController | undefined;

  function running(): Instance {
    if (!instance) throw new Error("Inturn is not running. Await start() first.");
    return instance;
  }

  async function open(): Promise<Instance> {
    startAborter = new AbortController();
    const supervisor = { signal: startAborter.signal, warn: (message: string) => log.warn({}, message), halt };
    // A stop that failed has told its own caller.
    await stopping?.catch(() => {});
    instance = await startInstance(settings, { clock, log, supervisor });
    instance.services.keysAndOrgs.addOperator(apiKey, operatorNamed("The application", null));
    return instance;
  }

  function start(): Promise<Instance> {
    starting ??= open().catch((error) => {
      starting = undefined;
      throw error;
    });
    return starting;
  }

  function stop(): Promise<void> {
    const started = starting;
    starting = undefined;
    startAborter?.abort();
    if (started) stopping = started.then(close, () => {});
    return stopping ?? Promise.resolve();
  }

  function halt(reason: Error): void {
    if (!starting) return;
    log.error({}, `${reason.message} Inturn stops.`);
    const tell = () => onHalt?.(reason);
    stop().then(tell, tell);
  }

  function close(open: Instance): Promise<void> {
    instance = undefined;
    ownUrl = undefined;
    return open.stop();
  }

  const inProcess = fetchFrom(running);
  // Links are made from the address that a call came to, so calls are made as if to the one that is listened on.
  const fetch: Fetch = (url, init) => inProcess(ownUrl ? url.replace("http://localhost", ownUrl) : url, init);

  return {
    start: async () => void (await start()),
    stop,
    async listen() {
      const started = await start();
      try {
        ownUrl ??= await started.listen();
        return ownUrl;
      } catch (error) {
        await stop();
        throw error;
      }
    },
    publish: (async (event, publishOptions: PublishOptions & { transaction?: Queryable } = {}) => {
      if (publishOptions.transaction && !settings.databaseUrl) {
        throw new Error("`transaction` needs Inturn on PostgreSQL. Set `databaseUrl` to that transaction's database.");
      }
      return publishDirectly(() => running().services, event, publishOptions);
    }) as Inturn<Events>["publish"],
    client: createClient<Events>({ url: "http://localhost", apiKey, fetch, retries: 0 }),
    handler(request, response) {
      if (!instance)
        return refuse(response, new Problem("store_unavailable", "Inturn is not running. Try again shortly."));
      if (request.readableDidRead) {
        return refuse(
          response,
          new Problem("internal_error", "A middleware has read the body already. Mount Inturn before any body parser."),
        );
      }
      stripBasePath(request, basePath);
      instance.app.routing(request, response);
    },
  };
}
