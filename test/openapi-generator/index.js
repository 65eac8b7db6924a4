import openapiTypescript, { astToString } from "openapi-typescript";

/** The text that `npx openapi-typescript` would write for an OpenAPI document. */
export async function generateTypes(document) {
  return astToString(await openapiTypescript(document));
}
