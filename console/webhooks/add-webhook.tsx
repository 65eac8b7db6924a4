import { Button } from "@mantine/core";
import { Plus, Webhook } from "lucide-react";
import { Link } from "react-router";
import { useScope } from "../session/scope.js";
import { Empty } from "../ui/empty.js";

export function AddWebhook({ children }: { children: string }) {
  const { can, to } = useScope();
  if (!can("manageWebhooks")) return null;
  return (
    <Button component={Link} to={to("/webhooks/new")} leftSection={<Plus size={16} />}>
      {children}
    </Button>
  );
}

export function NoWebhooks() {
  return (
    <Empty icon={Webhook} title="No webhooks yet" next={<AddWebhook>Add the first webhook</AddWebhook>}>
      A webhook is a URL of yours. Each event that it subscribes to is posted there, signed, and retried if it fails.
    </Empty>
  );
}
