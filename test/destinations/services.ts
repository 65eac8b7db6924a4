// Real brokers on loopback, each with its own folder and ports.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect as connectTcp, createServer, type Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect } from "amqplib";
import { vi } from "vitest";
import { listen } from "../delivery/transport-support.js";
import type { Authority } from "../support/certificates.js";
import { freePort } from "../support/ports.js";
import { programs } from "../support/programs.js";

export const START_MS = 180_000;
export const BROKER_PASSWORD = "bro:ker p@ssword";

const untilUp = <Result>(check: () => Promise<Result>) => vi.waitFor(check, { timeout: START_MS, interval: 200 });

function start(program: string, args: string[], env: object): ChildProcess {
  return spawn(program, args, { env: { PATH: process.env.PATH, ...env }, stdio: "ignore", detached: true });
}

async function kill(child: ChildProcess) {
  if (child.exitCode !== null || child.signalCode !== null) return;
  process.kill(-child.pid!, "SIGKILL");
  await once(child, "exit");
}

export async function startMoto() {
  const port = await freePort();
  const child = start(programs.moto!, ["-H", "127.0.0.1", "-p", `${port}`], { AWS_EC2_METADATA_DISABLED: "true" });
  async function call(action: string, input: object) {
    const response = await fetch(`http://127.0.0.1:${port}/`, {
      method: "POST",
      headers: {
        "content-type": "application/x-amz-json-1.0",
        "x-amz-target": `AmazonSQS.${action}`,
        authorization: "AWS4-HMAC-SHA256 Credential=test/20260101/eu-west-1/sqs/aws4_request, Signature=unchecked",
      },
      body: JSON.stringify(input),
    });
    const text = await response.text();
    if (!response.ok) throw new Error(`${action} answered ${response.status}: ${text}`);
    return JSON.parse(text || "{}");
  }
  await untilUp(() => call("ListQueues", {}));
  return { port, call, stop: () => kill(child) };
}

/** It has a plain port, and a TLS port that wants a client certificate from `authority`. */
export async function startRabbit(authority: Authority) {
  const folder = mkdtempSync(join(tmpdir(), "inturn-rabbit-"));
  const [port, tlsPort, clusterPort, epmdPort] = [
    await freePort(),
    await freePort(),
    await freePort(),
    await freePort(),
  ];
  const config = {
    "listeners.tcp.1": `127.0.0.1:${port}`,
    "listeners.ssl.1": `127.0.0.1:${tlsPort}`,
    "ssl_options.cacertfile": authority.path("ca.pem"),
    "ssl_options.certfile": authority.path("host.pem"),
    "ssl_options.keyfile": authority.path("host.key"),
    "ssl_options.verify": "verify_peer",
    "ssl_options.fail_if_no_peer_cert": true,
    default_user: "hooks",
    default_pass: BROKER_PASSWORD,
  };
  const lines = Object.entries(config).map(([name, value]) => `${name} = ${value}\n`);
  writeFileSync(join(folder, "rabbitmq.conf"), lines.join(""));
  const env = {
    HOME: folder,
    LANG: "C.UTF-8",
    ERL_EPMD_PORT: epmdPort,
    ERL_EPMD_ADDRESS: "127.0.0.1",
    RABBITMQ_NODENAME: "inturn@localhost",
    RABBITMQ_DIST_PORT: clusterPort,
    RABBITMQ_CONFIG_FILE: join(folder, "rabbitmq.conf"),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, "plugins"),
    RABBITMQ_MNESIA_BASE: join(folder, "data"),
    RABBITMQ_LOG_BASE: join(folder, "log"),
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: "+S 1 +sbwt none -kernel inet_dist_use_interface {127,0,0,1}",
  };
  // Erlang would otherwise start its name server as a daemon, which outlives the tests.
  const epmd = start(programs.epmd!, [], env);
  let child: ChildProcess;
  async function launch() {
    child = start(programs.RabbitMQ!, [], env);
    const login = { hostname: "127.0.0.1", port, username: "hooks", password: BROKER_PASSWORD };
    const connection = await untilUp(() => connect(login));
    rabbit.channel = await connection.on("error", () => {}).createChannel();
  }
  const rabbit = {
    ...{ port, tlsPort, launch },
    channel: undefined as any,
    kill: () => kill(child),
    async stop() {
      await kill(child);
      await kill(epmd);
      rmSync(folder, { recursive: true, force: true });
    },
  };
  await launch();
  return rabbit;
}

/** Stands between Inturn and a service, so that a test can take the service away, or make it hang. */
export async function startGate(servicePort: number) {
  let state: "open" | "closed" | "silent" = "open";
  const server = createServer((socket: Socket) => {
    if (state === "closed") return void socket.destroy();
    const service = connectTcp(servicePort, "127.0.0.1").on("error", () => socket.destroy());
    socket.on("data", (bytes) => state === "open" && service.write(bytes)).on("close", () => service.destroy());
    service.pipe(socket);
  });
  const { port, sockets } = await listen(server);
  return {
    port,
    sockets,
    set(next: typeof state) {
      state = next;
      if (next === "closed") for (const socket of sockets) socket.destroy();
    },
  };
}
