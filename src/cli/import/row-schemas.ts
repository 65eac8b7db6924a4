import { type TProperties, Type } from "@sinclair/typebox";
import { Exact, Uid } from "../../protocol/api/common.js";
import { ImportedWebhook } from "../../protocol/api/imports.js";
import { orgOperations } from "../../protocol/api/orgs.js";

/** The fields of each `kind` of row. */
export const ROW_SCHEMAS = {
  org: Exact({ uid: Uid, ...orgOperations.putOrg.body.properties }),
  webhook: Exact({ ...ImportedWebhook.properties, org: Type.Optional(Uid) }),
};

export type Kind = keyof typeof ROW_SCHEMAS;

export function isKind(value: unknown): value is Kind {
  return typeof value === "string" && Object.hasOwn(ROW_SCHEMAS, value);
}

/** The JSON types that a field takes. None for a field that is unknown. */
export function typesOf(kind: Kind, field: string): string[] {
  const fields: TProperties = ROW_SCHEMAS[kind].properties;
  return Object.hasOwn(fields, field) ? [fields[field]?.type ?? []].flat() : [];
}
