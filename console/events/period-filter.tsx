import { Button, Popover, Stack, TextInput } from "@mantine/core";
import { CalendarDays } from "lucide-react";
import { useAddressState } from "../data/address-state.js";
import { formatMoment, fromLocalInput, toLocalInput } from "../ui/format.js";

function Bound({ name, label }: { name: string; label: string }) {
  const [time, setTime] = useAddressState(name);
  return (
    <TextInput
      type="datetime-local"
      label={label}
      defaultValue={time && toLocalInput(Date.parse(time))}
      onChange={(event) => setTime(fromLocalInput(event.target.value) ?? null)}
    />
  );
}

export function PeriodFilter({ unset = "Any time" }: { unset?: string }) {
  const [since] = useAddressState("since");
  const [before] = useAddressState("before");
  const bounds = [since && `From ${formatMoment(since)}`, before && `Until ${formatMoment(before)}`];
  return (
    <Popover position="bottom-start" shadow="md" trapFocus returnFocus>
      <Popover.Target>
        <Button variant="default" fw={400} maw="100%" leftSection={<CalendarDays size={14} />}>
          {bounds.filter(Boolean).join(" · ") || unset}
        </Button>
      </Popover.Target>
      <Popover.Dropdown>
        <Stack gap="xs">
          <Bound name="since" label="From" />
          <Bound name="before" label="Until" />
        </Stack>
      </Popover.Dropdown>
    </Popover>
  );
}
