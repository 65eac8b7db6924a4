/** Reads OpenTelemetry's standard variables as far as to know whether spans are wanted, and in which protocol. */
export function tracingProtocol(env: NodeJS.ProcessEnv): "http/protobuf" | "http/json" | undefined {
  const read = (name: string) => env[`OTEL_${name}`]?.trim().toLowerCase() || undefined;
  const hasEndpoint = read("EXPORTER_OTLP_TRACES_ENDPOINT") ?? read("EXPORTER_OTLP_ENDPOINT");
  const exporters = read("TRACES_EXPORTER") ?? (hasEndpoint ? "otlp" : "none");
  if (read("SDK_DISABLED") === "true" || !/\botlp\b/.test(exporters)) return undefined;
  const protocol = read("EXPORTER_OTLP_TRACES_PROTOCOL") ?? read("EXPORTER_OTLP_PROTOCOL") ?? "http/protobuf";
  if (protocol === "http/protobuf" || protocol === "http/json") return protocol;
  throw new Error(
    "OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf or http/json. Collectors take those on port 4318.",
  );
}
