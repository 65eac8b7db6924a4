import { formatMillis } from "../../protocol/time.js";
import type { Facts } from "../event.js";
import type { Inbox } from "./inbox.js";

export interface DeadLetter {
  id: string;
  type: string;
  attempts: number;
  /** The message of the last error. */
  error: string;
  failed_at: string;
  rawBody: string;
}

const PAGE = 100;

export async function* readDeadLetters<Db>(inbox: Inbox<Db>): AsyncGenerator<DeadLetter> {
  for (let after = 0, more = true; more; ) {
    const rows = await inbox.deadLetters(after, PAGE);
    more = rows.length === PAGE;
    for (const { position, facts, attempts, error, finished_at, body } of rows) {
      const { id, type } = (JSON.parse(facts) as Facts).event;
      after = position;
      yield { id, type, attempts, error, failed_at: formatMillis(finished_at), rawBody: body };
    }
  }
}
