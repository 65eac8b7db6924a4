import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { request } from "undici";
import { freePort } from "../../test/support/ports.js";
import { cpuMicros, residentMegabytes } from "../system/processes.js";
import { type Environment, type Program, startProgram } from "../system/program.js";
import type { Trial } from "../trial.js";
import { type Contender, INTURN_COMMAND } from "./contenders.js";
import type { Storage } from "./storage.js";

const QUIET = { windowMs: 100, cpuMicros: 10_000, mostWindows: 20 };

/** A contender's running process, with storage of its own. */
export class Server {
  readonly key = randomBytes(24).toString("hex");
  #program: Program | undefined;

  private constructor(
    private readonly trial: Trial,
    readonly contender: Contender,
    readonly storage: Storage,
    readonly port: number,
  ) {}

  static async open(trial: Trial, contender: Contender, settings?: Environment) {
    const server = new Server(trial, contender, await contender.openStorage(trial), await freePort());
    trial.atEnd(() => server.stop());
    await server.start(settings);
    return server;
  }

  get url() {
    return `http://127.0.0.1:${this.port}`;
  }

  /** Gives the milliseconds until it was ready. */
  async start(settings: Environment = {}) {
    const { profile } = this.trial.options;
    const profiling = profile
      ? ["--cpu-prof", "--cpu-prof-dir", join(profile, this.trial.name, this.contender.name)]
      : [];
    const startedAt = performance.now();
    this.#program = startProgram(process.execPath, [...profiling, ...this.contender.args], {
      NODE_ENV: "production",
      INTURN_PORT: String(this.port),
      INTURN_OPERATOR_KEY: this.key,
      INTURN_ALLOW_NETWORKS: "127.0.0.0/8",
      ...this.storage.environment,
      ...settings,
    });
    await this.#program.until(() => this.read("GET", "/readyz").then(() => true));
    return performance.now() - startedAt;
  }

  async stop() {
    await this.#program?.stop();
  }

  async restart(settings?: Environment) {
    await this.stop();
    return this.start(settings);
  }

  async #exchange(method: string, path: string, body?: object, org: string | null = "default") {
    const headers = {
      authorization: `Bearer ${this.key}`,
      ...(org && { "inturn-org": org }),
      ...(body && { "content-type": "application/json" }),
    };
    const answer = await request(this.url + path, { method, headers, body: body && JSON.stringify(body) });
    return { status: answer.statusCode, text: await answer.body.text() };
  }

  /** Gives the text of a 2xx answer, and throws on any other. An `org` of null names none. */
  async read(method: string, path: string, body?: object, org?: string | null) {
    const { status, text } = await this.#exchange(method, path, body, org);
    if (status >= 300) throw new Error(`${method} ${path} was answered ${status}: ${text}`);
    return text;
  }

  async has(path: string) {
    return (await this.#exchange("GET", path)).status !== 404;
  }

  async call<Answer>(...args: Parameters<Server["read"]>): Promise<Answer> {
    return JSON.parse(await this.read(...args));
  }

  /** Runs the `inturn` command against this server. */
  runCommand(...args: string[]) {
    const environment = { INTURN_URL: this.url, INTURN_API_KEY: this.key };
    return startProgram(process.execPath, [INTURN_COMMAND, ...args], environment).succeeded();
  }

  /** The last lines that it logged, for error messages. */
  output() {
    return this.#program?.output() ?? "";
  }

  cpuMicros() {
    const database = this.storage.pid ? cpuMicros(this.storage.pid) : 0;
    return { total: cpuMicros(this.#program?.pid ?? -1) + database, database };
  }

  megabytes(when: "now" | "peak") {
    return residentMegabytes(this.#program?.pid ?? -1, when);
  }

  /** Waits for work that trails a run, so that it is billed to this server and does not slow the next one. */
  async quietCpuMicros() {
    let now = this.cpuMicros();
    for (let window = 0; window < QUIET.mostWindows; window++) {
      const before = now;
      await sleep(QUIET.windowMs);
      now = this.cpuMicros();
      if (now.total - before.total <= QUIET.cpuMicros) break;
    }
    return now;
  }
}
