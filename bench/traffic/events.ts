import { rawPost } from "./load.js";
import { sampleData } from "./sample-data.js";

/** What is published. Event `n` has type `<family>.g<n % groups>`, and carries `n` as the first field of its data. */
export interface EventShape {
  family: string;
  groups: number;
  /** Each group is an org of its own, `<family>-<group>`. Otherwise all are in the default org. */
  orgPerGroup?: boolean;
  eventBytes: number;
  /** Event `n` is about object `<family>_<n % objects>`. */
  objects: number;
  /** The id of an object that every event is about instead. */
  onlyObject?: string;
  /** Events in one request. With 1, the route for single events is used. */
  batch: number;
}

// What the type, the object and `n` take.
const ENVELOPE_BYTES = 100;
const [OPEN_BATCH, COMMA, CLOSE_BATCH] = [Buffer.from('{"events":['), Buffer.from(","), Buffer.from("]}")];

/** Writes events from a prebuilt tail, so that only their first hundred bytes cost anything. */
export class Events {
  readonly #fields: string;
  readonly #tail: Buffer;

  constructor(readonly shape: EventShape) {
    this.#fields = JSON.stringify(sampleData(shape.eventBytes - ENVELOPE_BYTES)).slice(1);
    this.#tail = Buffer.from(`${this.#fields}}`);
  }

  typeOf(n: number) {
    return `${this.shape.family}.g${n % this.shape.groups}`;
  }

  orgOf(n: number) {
    return this.shape.orgPerGroup ? `${this.shape.family}-${n % this.shape.groups}` : "default";
  }

  objectIdOf(n: number) {
    return this.shape.onlyObject ?? `${this.shape.family}_${n % this.shape.objects}`;
  }

  dataOf(n: number) {
    return `{"n":${n},${this.#fields}`;
  }

  textOf(n: number) {
    return `${this.#headOf(n, false)}${this.#fields}}`;
  }

  /** The HTTP request that publishes the batch, or the single event, that begins at `first`. */
  requestFrom(first: number, key: string) {
    const { batch, orgPerGroup = false } = this.shape;
    const headers = { authorization: `Bearer ${key}`, "inturn-org": this.orgOf(first) };
    if (batch === 1) return rawPost("/v1/events", headers, Buffer.from(this.#headOf(first, false)), this.#tail);
    const items = Array.from({ length: batch }, (_, at) => [
      at === 0 ? OPEN_BATCH : COMMA,
      Buffer.from(this.#headOf(first + at, orgPerGroup)),
      this.#tail,
    ]);
    return rawPost("/v1/events/batch", headers, ...items.flat(), CLOSE_BATCH);
  }

  #headOf(n: number, withOrg: boolean) {
    const org = withOrg ? `"org":"${this.orgOf(n)}",` : "";
    const object = `{"type":"invoice","id":"${this.objectIdOf(n)}"}`;
    return `{${org}"type":"${this.typeOf(n)}","object":${object},"data":{"n":${n},`;
  }
}
