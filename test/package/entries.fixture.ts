import { createInturn } from "inturn";
import { createClient } from "inturn/client";
import { createReceiver } from "inturn/receiver";
import { verify } from "inturn/verify";

// Each line fails to compile if its entry's types have decayed to `any`.
export function mistakes() {
  // @ts-expect-error
  createInturn({ basePath: 1 });
  // @ts-expect-error
  createClient({ url: 1 });
  // @ts-expect-error
  createReceiver({ secrets: 1 });
  // @ts-expect-error
  verify(1);
}

console.log([createInturn, createClient, createReceiver, verify].map((entry) => typeof entry).join());
