import { type Static, Type } from "@sinclair/typebox";
import { Exact, Nullable, OneOf } from "./common.js";

export const DESTINATION_TYPES = ["http", "sqs", "amqp"] as const;
export type DestinationType = (typeof DESTINATION_TYPES)[number];

export interface SqsSettings {
  type: "sqs";
  region: string;
  access_key_id: string;
  secret_access_key?: string;
}

export interface AmqpSettings {
  type: "amqp";
  exchange: string;
  routing_key?: string | null;
}

export type DestinationSettings = { type: "http" } | SqsSettings | AmqpSettings;

const KEPT =
  "Reads as `[redacted]`. Sending that back, or leaving it out, keeps the stored one until the origin changes.";
const Secret = Type.String({ minLength: 1, maxLength: 4096, description: KEPT });
const Text = (description: string) => Type.String({ minLength: 1, maxLength: 2048, description });
const Pem = (description: string) => Type.Optional(Nullable(Type.String({ maxLength: 16_384 }), { description }));

// One object rather than a union, whose refusals would list what is wrong for every type.
export const DestinationSettings = Type.Unsafe<DestinationSettings>(
  Exact(
    {
      type: OneOf(DESTINATION_TYPES),
      region: Type.Optional(Text("For `sqs`, such as `eu-west-1`.")),
      access_key_id: Type.Optional(Text("For `sqs`.")),
      secret_access_key: Type.Optional(Secret),
      exchange: Type.Optional(Type.String({ description: "For `amqp`. Empty is the default exchange." })),
      routing_key: Type.Optional(Nullable(Type.String(), { description: "For `amqp`. By default the event's type." })),
    },
    { description: "How to speak to `url`. The operator turns each type on." },
  ),
);

export const OAuth2Settings = Exact({
  type: OneOf(["oauth2"]),
  token_url: Text("Where tokens are fetched, with the client credentials grant."),
  client_id: Text("The client's id there."),
  client_secret: Type.Optional(Secret),
  scope: Type.Optional(Nullable(Text("Scopes, separated by spaces."))),
  audience: Type.Optional(Nullable(Text("For servers that ask for one."))),
});
export type OAuth2Settings = Static<typeof OAuth2Settings>;

export const TlsSettings = Exact({
  cert: Pem("A client certificate in PEM, followed by any intermediate ones."),
  key: Pem(`Its private key in PEM. ${KEPT}`),
  ca: Pem("Authorities in PEM, trusted in place of the public ones."),
  expires_at: Type.Optional(
    Nullable(Type.String({ maxLength: 40 }), { description: "When `cert` expires. It is ignored when sent." }),
  ),
});
export type TlsSettings = Static<typeof TlsSettings>;
