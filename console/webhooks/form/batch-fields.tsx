import { Input, Text, TextInput } from "@mantine/core";
import { LIMITS } from "../../../src/protocol/limits.js";
import type { FieldsProps } from "./values.js";

export function BatchFields({ form }: FieldsProps) {
  return (
    <Input.Wrapper data-path="batch" error={form.errors.batch}>
      <Text size="sm" mb="sm">
        A request then carries whatever is waiting, in order, and its body is always a JSON array. Upgrade your receiver
        first: one that does not know batches, such as version 0.1.0 of the receiver kit, may answer that all is well
        and drop the events. To check, pause this webhook, save, send a test, and resume once your code has seen it.
      </Text>
      <div className="columns fields">
        <TextInput
          inputMode="decimal"
          label="Most events in a batch"
          description={`Up to ${LIMITS.deliveryBatchEvents}.`}
          placeholder="No batches"
          {...form.getInputProps("batch.max_events")}
        />
        <TextInput
          inputMode="decimal"
          label="Most bytes in a batch"
          description="A larger event goes alone."
          placeholder={String(LIMITS.deliveryBatchBytes)}
          disabled={form.values.batch.max_events.trim() === ""}
          {...form.getInputProps("batch.max_bytes")}
        />
      </div>
    </Input.Wrapper>
  );
}
