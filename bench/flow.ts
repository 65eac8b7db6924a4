import { Webhook } from "standardwebhooks";
import { inParallel } from "./concurrency.js";
import type { Server } from "./contenders/server.js";
import { type EventShape, Events } from "./traffic/events.js";
import { headersOf } from "./traffic/framing.js";
import { Ledger, type Order } from "./traffic/ledger.js";
import { sendLoad } from "./traffic/load.js";
import { type SinkOptions, startSink } from "./traffic/sink.js";
import type { Trial } from "./trial.js";

export interface Workload extends EventShape {
  /** Webhooks in each group. */
  fanOut: number;
  publishers: number;
  sink?: SinkOptions;
  /** Further fields for each webhook. */
  webhook?: {
    ordering?: Order;
    max_in_flight?: number;
    filter?: object;
    template?: object;
    auth?: object;
    batch?: { max_events: number };
  };
}

const SEQUENCE_AND_N = /(?:"sequence":(\d+).*?)?"data":\{"n":(\d+)/;
/** For a template's body, which has no sequence. */
const SEQUENCE_HEADER = /\r\nX-KB-Sequence: (\d+)/;
/** Every body starts so, alone or as an item of a batch, and no sample data holds it. */
const BODY_START = Buffer.from('{"id":"evt_');
const ENVELOPE_LIMIT = 400;
const SPOT_CHECK_EVERY = 499;
const SET_UP_WIDTH = 32;

/** A workload set up on one server: its webhooks, the sink behind them, and the runs through both. */
export class Flow {
  readonly events: Events;
  readonly webhooks: { id: string; secret: string; org: string }[] = [];
  #sink: Awaited<ReturnType<typeof startSink>> | undefined;
  #ledger: Ledger | undefined;
  #spotChecks: { webhook: number; n: number; head: string; body: Buffer }[] = [];

  private constructor(
    readonly server: Server,
    readonly workload: Workload,
  ) {
    this.events = new Events(workload);
  }

  static async open(trial: Trial, server: Server, workload: Workload) {
    const flow = new Flow(server, workload);
    const sink = await startSink({ ...workload.sink, onRequest: (head, body) => flow.#receive(head, body) });
    flow.#sink = sink;
    trial.atEnd(sink.close);
    await inParallel(workload.groups, SET_UP_WIDTH, async (group) => {
      const org = flow.events.orgOf(group);
      if (workload.orgPerGroup) await server.call("PUT", `/v1/orgs/${org}`, { name: org, allow_private: true });
      for (let index = group * workload.fanOut; index < (group + 1) * workload.fanOut; index++) {
        const url = `${sink.url}/${index}`;
        const fields = { url, events: [flow.events.typeOf(group)], ...workload.webhook };
        const { id, secret } = await server.call<{ id: string; secret: string }>("POST", "/v1/webhooks", fields, org);
        flow.webhooks[index] = { id, secret, org };
      }
    });
    return flow;
  }

  /** Opens the ledger of a run of about `count` events: whole batches, and at least one. */
  begin(count: number) {
    const { batch, webhook } = this.workload;
    const first = this.#ledger ? this.#ledger.first + this.#ledger.count : 0;
    const order = this.server.contender.kind === "baseline" ? "none" : (webhook?.ordering ?? "strict");
    this.#ledger = new Ledger(first, Math.max(1, Math.round(count / batch)) * batch, this.workload, order);
    return this.#ledger;
  }

  /** Publishes the run's events over HTTP, and gives the time at which the first was sent. */
  async publish(ledger: Ledger, eventsPerSecond?: number) {
    const { batch, publishers } = this.workload;
    const { startedAt } = await sendLoad({
      port: this.server.port,
      connections: publishers,
      count: ledger.count / batch,
      perSecond: eventsPerSecond && eventsPerSecond / batch,
      request: (index) => {
        const request = this.events.requestFrom(ledger.first + index * batch, this.server.key);
        ledger.sent(index * batch, batch);
        return request;
      },
      onAccepted: (index) => ledger.acknowledged(index * batch, batch),
    });
    return startedAt;
  }

  /** Waits for the run's deliveries, then checks the signature and the data of a sample with an outside verifier. */
  async finish(ledger: Ledger, wanted?: number) {
    await ledger.complete(wanted).catch((error: Error) => {
      throw new Error(`${this.server.contender.label}: ${error.message} Its output:\n${this.server.output()}`);
    });
    for (const { webhook, n, head, body } of this.#spotChecks.splice(0)) {
      new Webhook(this.webhooks[webhook]?.secret ?? "").verify(body, headersOf(head));
      if (!body.includes(this.events.dataOf(n))) throw new Error(`Event ${n} arrived with other data than it had.`);
    }
  }

  /** An untimed run, for filling a store. */
  async run(count: number, eventsPerSecond?: number) {
    const ledger = this.begin(count);
    await this.publish(ledger, eventsPerSecond);
    await this.finish(ledger);
    return ledger;
  }

  openSockets() {
    return this.#sink?.openSockets() ?? 0;
  }

  async setPaused(paused: boolean) {
    const action = paused ? "pause" : "resume";
    await Promise.all(
      this.webhooks.map(({ id, org }) => this.server.read("POST", `/v1/webhooks/${id}/${action}`, {}, org)),
    );
  }

  #receive(head: string, body: Buffer) {
    if (!this.#ledger) return;
    const webhook = Number.parseInt(head.slice("POST /".length, 16), 10);
    const isBatch = head.includes("\r\nwebhook-id: batch:");
    for (let at = 0; at >= 0; at = isBatch ? body.indexOf(BODY_START, at + 2) : -1) {
      const match = SEQUENCE_AND_N.exec(body.toString("latin1", at, at + ENVELOPE_LIMIT));
      const n = Number(match?.[2]);
      if (this.#ledger.arrived % SPOT_CHECK_EVERY === 0) this.#spotChecks.push({ webhook, n, head, body });
      this.#ledger.received(webhook, n, Number(match?.[1] ?? SEQUENCE_HEADER.exec(head)?.[1]));
    }
  }
}
