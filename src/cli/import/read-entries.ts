import { type Static, type TSchema, Type } from "@sinclair/typebox";
import { Ajv } from "ajv";
import { parseTargetUrl } from "../../delivery/network/target-url.js";
import { Exact, Uid } from "../../protocol/api/common.js";
import { orgOperations } from "../../protocol/api/orgs.js";
import { WebhookInput } from "../../protocol/api/webhooks.js";
import { generateSigningKey, secretProblem } from "../../protocol/secrets.js";
import { explainSchemaError } from "../../rules/schema-errors.js";
import { applyChanges, defaultConfig, type VisibleSettings } from "../../rules/webhook-config.js";
import { describeFailure } from "../failure.js";
import { type BadRow, type Row, readJsonLines } from "../json-lines.js";
import { type Existing, webhookKey } from "./existing.js";

const OrgLine = Exact({ kind: Type.Literal("org"), uid: Uid, ...orgOperations.putOrg.body.properties });

const WebhookLine = Exact({
  kind: Type.Literal("webhook"),
  org: Type.Optional(Uid),
  ...WebhookInput.properties,
  uid: Uid,
  active: Type.Optional(Type.Boolean()),
});

export interface OrgEntry {
  line: number;
  uid: string;
  fields: Omit<Static<typeof OrgLine>, "kind" | "uid">;
}

export interface WebhookEntry {
  line: number;
  org: string;
  fields: Omit<Static<typeof WebhookLine>, "kind" | "org">;
  /** The settings as the server would show them. */
  shown: VisibleSettings;
}

export interface Entries {
  orgs: OrgEntry[];
  webhooks: WebhookEntry[];
}

const ajv = new Ajv({ strict: false, verbose: true });

function checker<Schema extends TSchema>(schema: Schema) {
  const validate = ajv.compile(schema);
  return (value: unknown): Static<Schema> => {
    const error = validate(value) ? undefined : validate.errors?.[0];
    if (!error) return value;
    const { field, reason } = explainSchemaError(error);
    throw new Error(`\`${field}\` ${reason}`);
  };
}

const checkOrg = checker(OrgLine);
const checkWebhook = checker(WebhookLine);

/** Applies the server's own rules, all but the address guard. */
function webhookEntry({ line, value }: Row, defaultOrg: string | undefined): WebhookEntry {
  const { kind: _kind, org = defaultOrg, ...fields } = checkWebhook(value);
  if (org === undefined) throw new Error("`org` is required. Add it, or pass --org.");
  const { url, secret, signature_scheme = "hmac", first_sequence: _first, active: _active, ...settings } = fields;
  const target = parseTargetUrl(url);
  if ("problem" in target) throw new Error(target.problem);
  const badSecret = secret === undefined ? undefined : secretProblem(secret);
  if (badSecret) throw new Error(badSecret);
  const config = applyChanges(defaultConfig(target, generateSigningKey(signature_scheme, secret)), settings);
  return { line, org, fields, shown: { ...config.settings, url: target.display } };
}

/** Reads and checks the whole file, so that every mistake is known before anything changes. */
export async function readEntries(path: string, existing: Existing, defaultOrg: string | undefined) {
  const entries: Entries = { orgs: [], webhooks: [] };
  const problems: BadRow[] = [];
  const lineOfUid = new Map<string, number>();

  function claim(key: string, line: number): void {
    if (lineOfUid.has(key)) throw new Error(`Line ${lineOfUid.get(key)} has the same \`uid\`. Keep one of the two.`);
    lineOfUid.set(key, line);
  }

  function add(row: Row): void {
    if (row.value.kind === "org") {
      if (typeof row.value.uid === "string") claim(row.value.uid, row.line);
      const { kind: _kind, uid, ...fields } = checkOrg(row.value);
      entries.orgs.push({ line: row.line, uid, fields });
    } else if (row.value.kind === "webhook") {
      const entry = webhookEntry(row, defaultOrg);
      claim(webhookKey(entry.org, entry.fields.uid), row.line);
      entries.webhooks.push(entry);
    } else throw new Error('`kind` must be "org" or "webhook".');
  }

  for await (const { rows } of readJsonLines(path)) {
    for (const row of rows) {
      try {
        if ("problem" in row) problems.push(row);
        else add(row);
      } catch (error) {
        problems.push({ line: row.line, problem: describeFailure(error) });
      }
    }
  }
  for (const { line, org } of entries.webhooks) {
    if (existing.orgs.has(org) || lineOfUid.has(org)) continue;
    problems.push({ line, problem: `The org ${org} is neither in the file nor on the server. Add a line for it.` });
  }
  return { entries, problems };
}
