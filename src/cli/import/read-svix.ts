import { isReservedType, TYPE_SYNTAX } from "../../protocol/patterns.js";
import { isReservedHeader } from "../../protocol/wire-settings.js";
import { EventSchema } from "../../rules/event-schema.js";
import { REDACTED } from "../../rules/redaction.js";
import { isUsableUid } from "../../rules/webhook-config.js";
import { clearProgress, showProgress } from "../progress.js";
import { plural } from "../terminal.js";
import { type Existing, webhookKey } from "./existing.js";
import { forEachAtOnce } from "./for-each-at-once.js";
import { type EventTypeEntry, remark, type Source } from "./source.js";
import type { SvixApi, SvixApplication, SvixEndpoint, SvixEventType } from "./svix-api.js";

/** Few enough to leave most of the account's rate limit to the application that is still sending through it. */
const CALLS_AT_ONCE = 4;
const CHANNELS = "data.channels";
const DRAFT_7 = "http://json-schema.org/draft-07/schema#";

/** One thing of Svix's: the row or event type that it becomes, if any, and what is lost on the way. */
interface Converted {
  place: string;
  value?: Record<string, unknown>;
  eventType?: Pick<EventTypeEntry, "name" | "fields">;
  lost: (string | false)[];
}

const orgOf = (app: SvixApplication) => app.uid ?? app.id;
const rateOf = (throttled: SvixApplication | SvixEndpoint) => throttled.throttleRate || throttled.rateLimit || null;
const lostMetadata = ({ metadata }: SvixApplication | SvixEndpoint) =>
  Object.keys(metadata ?? {}).length > 0 && "its metadata.";

function convertApplication(app: SvixApplication): Converted {
  const rate = rateOf(app);
  return {
    place: `Application ${orgOf(app)}`,
    value: { kind: "org", uid: orgOf(app), name: app.name || orgOf(app) },
    lost: [
      rate !== null && `its rate limit of ${rate} a second across endpoints. Set a rate_limit on each webhook.`,
      lostMetadata(app),
    ],
  };
}

function convertEndpoint(
  app: SvixApplication,
  endpoint: SvixEndpoint,
  { key, headers, sensitive, transformed }: Awaited<ReturnType<SvixApi["details"]>>,
  existing: Existing,
): Converted {
  const uid = endpoint.uid && isUsableUid(endpoint.uid) ? endpoint.uid : endpoint.id;
  const stored = existing.webhooks.get(webhookKey(orgOf(app), uid));
  const isAmong = (names: string[], name: string) => names.some((each) => each.toLowerCase() === name.toLowerCase());
  const kept = Object.keys(stored?.headers ?? {}).filter((name) => isAmong(sensitive, name));
  const unreadable = sensitive.filter((name) => !isAmong(kept, name));
  const reserved = Object.keys(headers).filter(isReservedHeader);
  const channels = endpoint.channels ?? [];
  const hadChannels = Object.keys(stored?.filter ?? {}).join() === CHANNELS;
  // Without its transformation a receiver would get bodies that it was never meant to see, so it waits for an operator.
  const active = endpoint.disabled ? false : transformed ? (stored?.active ?? false) : true;
  return {
    place: `Endpoint ${uid} of ${orgOf(app)}`,
    value: {
      kind: "webhook",
      org: orgOf(app),
      uid,
      url: endpoint.url,
      events: endpoint.filterTypes?.length ? endpoint.filterTypes : ["*"],
      description: endpoint.description || null,
      secret: key,
      format: "svix",
      ordering: "none",
      rate_limit: rateOf(endpoint),
      headers: Object.fromEntries([
        ...Object.entries(headers).filter(([name]) => !reserved.includes(name)),
        ...kept.map((name) => [name, REDACTED]),
      ]),
      // With no filter it would get the events of every channel.
      ...(channels.length > 0 ? { filter: { [CHANNELS]: { $in: channels } } } : hadChannels && { filter: null }),
      active,
    },
    lost: [
      unreadable.length > 0 &&
        `the value of ${unreadable.join(", ")}, which Svix does not reveal. Add it to the webhook's headers before you switch.`,
      reserved.length > 0 && `the header ${reserved.join(", ")}, which Inturn sets itself.`,
      channels.length > 0 &&
        `its channels, which became a filter: it gets only events whose data.channels has ${channels.join(" or ")}.`,
      transformed && "its transformation, so it is imported disabled. Give it a template, and then resume it.",
      Boolean(endpoint.uid) && uid !== endpoint.uid && `its uid ${endpoint.uid}, which no webhook may have.`,
      lostMetadata(endpoint),
    ],
  };
}

function convertEventType(type: SvixEventType, withSchemas: boolean): Converted {
  const { name, description, deprecated = false, featureFlag, featureFlags } = type;
  const place = `Event type ${name}`;
  if (!new RegExp(TYPE_SYNTAX).test(name) || isReservedType(name)) {
    return { place, lost: ["its name, which starts with webhook. or has an empty word. Publish it under another."] };
  }
  if (featureFlag || featureFlags?.length) {
    const reason = "A feature flag hides it, and every org sees a declared type. It can still be published.";
    return { place, lost: [`its declaration. ${reason}`] };
  }
  const versions = Object.entries(type.schemas ?? {}).sort(([a], [b]) => b.localeCompare(a, "en", { numeric: true }));
  const newest = withSchemas ? versions[0]?.[1] : undefined;
  // Svix's schemas are of draft 7, and seldom say so.
  const schema =
    newest &&
    [newest, { $schema: DRAFT_7, ...newest }].find((each) => !new EventSchema(JSON.stringify(each)).findMistake());
  return {
    place,
    eventType: {
      name,
      fields: { description: description || null, deprecated, ...(versions.length > 0 && { schema: schema ?? null }) },
    },
    lost: [
      Boolean(newest) && !schema && "its schema, which is not valid JSON Schema.",
      Boolean(schema) && versions.length > 1 && `its schemas before version ${versions[0]?.[0]}.`,
    ],
  };
}

/** An import deletes nothing, so an endpoint that a customer has deleted since the last one would get events again. */
function deletedSince(converted: Converted[], existing: Existing): Converted[] {
  const rows = converted.flatMap(({ value }) => (value ? [value] : []));
  const orgs = new Set(rows.filter(({ kind }) => kind === "org").map(({ uid }) => uid));
  const endpoints = new Set(rows.map(({ org, uid }) => webhookKey(String(org), String(uid))));
  return [...existing.webhooks]
    .filter(([key, { org, format, active }]) => active && format === "svix" && orgs.has(org) && !endpoints.has(key))
    .map(([, { org, uid }]) => ({
      place: `Endpoint ${uid} of ${org}`,
      lost: [
        "its deletion. Svix does not have it, and Inturn still does: delete the webhook, unless it was made here.",
      ],
    }));
}

/** Reads a whole Svix environment, as the rows that a file would hold. */
export async function readSvix(api: SvixApi, existing: Existing, { schemas }: { schemas: boolean }): Promise<Source> {
  const types = await api.eventTypes();
  const apps = (await api.applications()).map((app) => ({ app, converted: [convertApplication(app)] }));
  let done = 0;
  await forEachAtOnce(apps, CALLS_AT_ONCE, async ({ app, converted }) => {
    for (const endpoint of await api.endpoints(app)) {
      converted.push(convertEndpoint(app, endpoint, await api.details(app, endpoint), existing));
    }
    showProgress(`${plural(++done, "application")} read`, done / apps.length);
  }).finally(clearProgress);

  const all = [...types.map((type) => convertEventType(type, schemas)), ...apps.flatMap(({ converted }) => converted)];
  const source: Required<Source> = { rows: [], problems: [], notCarriedOver: [], eventTypes: [] };
  for (const [at, { place, value, eventType, lost }] of [...all, ...deletedSince(all, existing)].entries()) {
    const origin = { line: at + 1, place };
    if (value) source.rows.push({ ...origin, value });
    if (eventType) source.eventTypes.push({ ...origin, ...eventType });
    for (const what of lost) if (what) source.notCarriedOver.push(remark(origin, what));
  }
  return source;
}
