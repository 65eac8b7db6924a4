import { InturnError } from "../../client/index.js";
import { readFacts, toEntry } from "../event.js";
import type { Handling } from "../handling/attempt-stored.js";
import type { Inbox } from "../inbox/inbox.js";
import type { NewEntry } from "../inbox/types.js";
import type { Feed } from "./feed.js";

export interface Reconciled {
  /** Events that the inbox did not have. */
  added: number;
  /** The remembered place had left the feed, so events may be lost for good. */
  expired: boolean;
}

interface Place {
  url: string;
  since: string;
  cursor?: string | undefined;
}

interface CatchUp<Db> extends Handling<Db> {
  feed: Feed;
  inbox: Inbox<Db>;
  store(entries: NewEntry[]): Promise<number>;
  closing: AbortSignal;
}

const PLACE = "feed_place";

async function findPlace<Db>({ inbox, feed }: CatchUp<Db>): Promise<Place> {
  const saved: Partial<Place> = JSON.parse((await inbox.readSetting(PLACE)) ?? "{}");
  const since = feed.since ?? saved.since ?? (await inbox.readSetting("created_at")) ?? new Date().toISOString();
  return { url: feed.url, since, cursor: saved.url === feed.url && saved.since === since ? saved.cursor : undefined };
}

/** Copies the feed into the inbox, from the remembered place to its end. */
export async function catchUp<Db>(parts: CatchUp<Db>): Promise<Reconciled> {
  const { feed, inbox, handlers, settings, closing } = parts;
  const place = await findPlace(parts);
  const result = { added: 0, expired: false };
  for (let more = true; more; ) {
    closing.throwIfAborted();
    try {
      const page = await feed.readPage(place.since, place.cursor, handlers.patterns(), closing);
      const describe = settings.rawBodies ? undefined : settings.describe;
      result.added += await parts.store(
        page.events.map((event) => toEntry(readFacts({ ...event, describe }), event.text)),
      );
      place.cursor = page.cursor;
      more = page.more;
    } catch (error) {
      if (!(error instanceof InturnError && error.status === 410 && place.cursor !== undefined)) throw error;
      settings.logger.error(
        "EVENTS MAY BE LOST: the inbox's place in the feed has expired. Events that were not delivered, and are older than the sender keeps, cannot be fetched: compare your state with the sender's. Reading on from the oldest event kept.",
      );
      result.expired = true;
      place.cursor = undefined;
      continue;
    }
    // Saved after the events, so that a crash between the two only reads a page again.
    await inbox.saveSetting(PLACE, JSON.stringify(place));
  }
  return result;
}
