import { ActionIcon, Button, Menu } from "@mantine/core";
import { Ellipsis, Send } from "lucide-react";
import { useRef, useState } from "react";
import { Link, useNavigate } from "react-router";
import type { Webhook } from "../../src/client/index.js";
import { Confirm } from "../data/confirm.js";
import { useButtonAction } from "../data/queries.js";
import { useScope } from "../session/scope.js";
import { countOf } from "../ui/format.js";
import { Opens } from "../ui/opens.js";
import { TestDialog } from "./test-dialog.js";

export function WebhookActions({ webhook }: { webhook: Webhook }) {
  const { id, status, backlog } = webhook;
  const { to } = useScope();
  const navigate = useNavigate();
  const menuButton = useRef<HTMLButtonElement>(null);
  const [asking, setAsking] = useState<"disable" | "delete">();
  const pause = useButtonAction((api) => api.webhooks.pause(id), "Paused. New events are still queued.");
  const onClose = () => {
    setAsking(undefined);
    menuButton.current?.focus();
  };
  return (
    <>
      <Opens leftSection={<Send size={14} />} dialog={(close) => <TestDialog webhook={webhook} onClose={close} />}>
        Send test
      </Opens>
      <Button variant="default" component={Link} to={to(`/webhooks/${id}/edit`)}>
        Edit
      </Button>
      <Menu position="bottom-end" shadow="md" width={200} returnFocus={!asking} withInitialFocusPlaceholder={false}>
        <Menu.Target>
          <ActionIcon ref={menuButton} variant="default" size={36} aria-label="More actions">
            <Ellipsis size={16} />
          </ActionIcon>
        </Menu.Target>
        <Menu.Dropdown>
          {status === "active" && <Menu.Item onClick={pause.onClick}>Pause</Menu.Item>}
          {status !== "disabled" && <Menu.Item onClick={() => setAsking("disable")}>Disable…</Menu.Item>}
          <Menu.Item c="var(--bad)" onClick={() => setAsking("delete")}>
            Delete…
          </Menu.Item>
        </Menu.Dropdown>
      </Menu>
      {asking === "disable" && (
        <Confirm
          title="Disable this webhook?"
          submitLabel="Disable webhook"
          act={(api) => api.webhooks.update(id, { active: false })}
          done="Webhook disabled."
          onClose={onClose}
        >
          <p>Events published while it is disabled are not queued for it. To hold them for later, pause it instead.</p>
        </Confirm>
      )}
      {asking === "delete" && (
        <Confirm
          title="Delete this webhook?"
          submitLabel="Delete webhook"
          act={(api) => api.webhooks.delete(id)}
          done="Webhook deleted."
          onDone={() => navigate(to("/webhooks"), { replace: true })}
          onClose={onClose}
        >
          <p>
            Nothing more is sent to <strong>{webhook.url}</strong>, and its delivery log is removed.{" "}
            {backlog > 0 && `That drops ${countOf(backlog, "waiting delivery", "waiting deliveries")}. `}
            This cannot be undone.
          </p>
        </Confirm>
      )}
    </>
  );
}
