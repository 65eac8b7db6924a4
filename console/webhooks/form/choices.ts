import type { Webhook } from "../../../src/client/index.js";

export const ORDERING_CHOICES: Record<Webhook["ordering"], { label: string; description: string }> = {
  strict: { label: "Strict", description: "One at a time, as published. A failing event holds up all later ones." },
  per_object: { label: "Per object", description: "In order for each object. A failing object holds up only itself." },
  none: { label: "Any order", description: "In parallel. Nothing waits for a failing event." },
};

export const DESTINATION_CHOICES: Record<
  Webhook["destination"]["type"],
  { label: string; about: string; url: string }
> = {
  http: {
    label: "An HTTP endpoint",
    about: "Events are posted here. Any 2xx answer counts as delivered.",
    url: "https://example.com/webhooks",
  },
  sqs: {
    label: "An Amazon SQS queue",
    about: "The queue's own address. A standard queue keeps no order, so it needs “Any order” below.",
    url: "https://sqs.eu-west-1.amazonaws.com/123456789012/events.fifo",
  },
  amqp: {
    label: "An AMQP broker, such as RabbitMQ",
    about: "With the user, password and virtual host. The password is encrypted, and not shown again.",
    url: "amqps://user:password@broker.example.com/vhost",
  },
};

export const SCHEME_CHOICES = [
  { value: "hmac", label: "HMAC-SHA256, with a shared secret" },
  { value: "ed25519", label: "Ed25519, with a public key" },
];

export const FORMAT_CHOICES = [
  { value: "standard", label: "Standard: the full envelope" },
  { value: "compact", label: "Compact: id, type, time and data" },
  { value: "raw", label: "Raw: the data alone" },
  { value: "svix", label: "Svix: the data alone, with svix-* headers" },
  { value: "cloudevents", label: "CloudEvents 1.0, in structured mode" },
];

export const PAYLOAD_CHOICES = [
  { value: "full", label: "Full: with the event's data" },
  { value: "thin", label: "Thin: the receiver fetches the data" },
];

export const LEGACY_CHOICES = [
  { value: "preset", label: "The format's own" },
  { value: "custom", label: "An earlier sender's scheme" },
  { value: "none", label: "None" },
];
