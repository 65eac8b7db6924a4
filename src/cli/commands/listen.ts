import { createHmac } from "node:crypto";
import { Option } from "commander";
import { parseTargetUrl } from "../../delivery/network/target-url.js";
import { SECRET_PREFIX } from "../../protocol/secret-format.js";
import { secretProblem } from "../../protocol/secrets.js";
import { type RequestBuilderOptions, type WireSettings, wireSettingsProblem } from "../../protocol/wire.js";
import { isBareFormat, WIRE_FORMATS } from "../../protocol/wire-settings.js";
import { readSecretList } from "../../receiver/verify/secret-list.js";
import { instant } from "../arguments.js";
import { clientCommand, findKey, type WithShared, withClient } from "../connection.js";
import { followFeed } from "../follow-feed.js";
import {
  batchOption,
  eventsOption,
  type ForwardOptions,
  forwardToOption,
  printForwarded,
} from "../local/forwarding.js";
import { printOutcome } from "../output.js";
import { stopSignal } from "../stop-signal.js";
import { note, print } from "../terminal.js";

type ListenOptions = WithShared<
  ForwardOptions & { since?: string; format: WireSettings["format"]; headerPrefix?: string }
>;

/** Made from the API key, so that it is the same at every run with nothing saved, and reveals nothing of the key. */
function derivedSecret(apiKey = ""): string {
  return SECRET_PREFIX + createHmac("sha256", apiKey).update("inturn listen").digest().toString("base64", 0, 24);
}

function signing(options: ListenOptions) {
  // During a rotation the variable holds several secrets, and the app takes any of them.
  const variable = process.env.INTURN_WEBHOOK_SECRET;
  const own = variable && readSecretList(variable).secrets[0];
  const badSecret = own && secretProblem(own);
  if (badSecret) throw new Error(`INTURN_WEBHOOK_SECRET: ${badSecret}`);
  const key = { secret: own || derivedSecret(findKey(options)) };
  const { format, headerPrefix = null } = options;
  if (options.batch && isBareFormat(format)) {
    throw new Error(`--batch cannot go with --format ${format}, whose bodies have no ids to tell repeats by.`);
  }
  const settings: WireSettings = {
    format,
    payload: "full",
    header_prefix: headerPrefix,
    legacy_signature: null,
    header_names: null,
  };
  const badSettings = wireSettingsProblem(settings, {}, key);
  if (badSettings) throw new Error(badSettings.detail);
  return { settings, key, shownSecret: own ? null : key.secret };
}

export const listenCommand = clientCommand("listen")
  .summary("forward a server's events to a local app")
  .description("Follow a server's feed, and post signed deliveries to a local app. It needs no tunnel.")
  .addOption(forwardToOption())
  .addOption(eventsOption())
  .addOption(batchOption())
  .option("--since <time>", "start with earlier events: a date, a time, or how long ago, like 2h", instant)
  .addOption(new Option("--format <format>", "the shape of the body").choices(WIRE_FORMATS).default("standard"))
  .option("--header-prefix <prefix>", "the start of Inturn's header names")
  .action(
    withClient(async (client, options: ListenOptions) => {
      const target = parseTargetUrl(options.forwardTo);
      if ("problem" in target) throw new Error(`--forward-to: ${target.problem}`);
      const { settings, key, shownSecret } = signing(options);
      const wire: RequestBuilderOptions = {
        webhookId: "wh_listen",
        org: options.format === "cloudevents" ? (await client.me()).org?.uid : undefined,
        settings,
        keys: { current: key },
        headers: target.authorization ? { Authorization: target.authorization } : {},
        userAgent: "Inturn-Listen",
      };
      const { forwardEvents } = await import("../local/forward-events.js");
      const signal = stopSignal();
      const events = await followFeed(client, { type: options.events, created_since: options.since }, signal);
      printOutcome(`Secret: ${shownSecret ?? "the one in INTURN_WEBHOOK_SECRET"}`, { secret: shownSecret }, options);
      note(`Forwarding ${options.events.join(", ")} to ${target.display}. Ctrl-C stops.`);
      const report = options.json ? (forwarded: object) => print(JSON.stringify(forwarded)) : printForwarded;
      await forwardEvents(events, { target, wire, batch: options.batch, report, signal });
    }),
  );
