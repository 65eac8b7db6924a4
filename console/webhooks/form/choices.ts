import type { Webhook } from "../../../src/client/index.js";

export const ORDERING_CHOICES: Record<Webhook["ordering"], { label: string; description: string }> = {
  strict: { label: "Strict", description: "One at a time, as published. A failing event holds up all later ones." },
  per_object: { label: "Per object", description: "In order for each object. A failing object holds up only itself." },
  none: { label: "Any order", description: "In parallel. Nothing waits for a failing event." },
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
