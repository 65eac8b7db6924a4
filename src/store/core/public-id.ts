import { randomBytes } from "node:crypto";

export function newPublicId(prefix: "wh" | "key" | "job"): string {
  return `${prefix}_${randomBytes(12).toString("hex")}`;
}
