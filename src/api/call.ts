import type { IncomingHttpHeaders } from "node:http";
import type { Page } from "../protocol/api/common.js";
import type { BodyOf, ParamsOf, QueryOf, ResponseOf } from "../protocol/api/operation.js";
import type { OperationName, Operations } from "../protocol/api/operations.js";
import type { Org } from "../protocol/api/orgs.js";
import type { Services } from "../services/services.js";
import type { Caller } from "../store/access/tokens.js";
import type { CallContext, Store } from "../store/store.js";
import type { JsonBody } from "./json-body.js";

/** A request that is authorised and valid. */
export interface ApiCall<Operation> {
  services: Services;
  store: Pick<Store, "run">;
  caller: Operation extends { access: "public" } ? undefined : Caller;
  org: Operation extends { org: "one" } ? Org : Org | undefined;
  params: ParamsOf<Operation>;
  query: QueryOf<Operation>;
  body: BodyOf<Operation>;
  json: JsonBody;
  idempotencyKey: string | undefined;
  headers: IncomingHttpHeaders;
  /** Who acts, and under which idempotency key: pass it to the one operation that makes the call's change. */
  context(): CallContext;
  /** Where the console is, as this caller reaches it. */
  baseUrl(): string;
}

/** An answer that is JSON text already, because it holds events' data. */
export class JsonText {
  constructor(readonly text: string) {}

  static ofPage({ data, ...rest }: Page<string>): JsonText {
    return new JsonText(`{"data":[${data.join(",")}],${JSON.stringify(rest).slice(1)}`);
  }
}

type Answer<Operation> = ResponseOf<Operation> extends undefined ? unknown : ResponseOf<Operation> | JsonText;

export type Handlers<Name extends OperationName = OperationName> = {
  [Each in Name]: (call: ApiCall<Operations[Each]>) => Promise<Answer<Operations[Each]>>;
};
