import { Stack, Tabs } from "@mantine/core";
import type { Webhook } from "../../src/client/index.js";
import { Code } from "../ui/code.js";
import { Panel } from "../ui/panel.js";
import { verificationSnippets } from "./verification-snippets.js";

export function VerificationCode({ webhook }: { webhook: Webhook }) {
  const snippets = Object.entries(verificationSnippets(webhook));
  return (
    <Panel title="Verify deliveries">
      <p className="muted">
        Anyone can post to your URL, so check each signature. Deliveries follow Standard Webhooks, which has libraries
        for most languages.
      </p>
      <Tabs key={webhook.signature_scheme} defaultValue="Node.js" keepMounted={false}>
        <Tabs.List aria-label="Language" mb="sm">
          {snippets.map(([language]) => (
            <Tabs.Tab key={language} value={language}>
              {language}
            </Tabs.Tab>
          ))}
        </Tabs.List>
        {snippets.map(([language, { install, code }]) => (
          <Tabs.Panel key={language} value={language}>
            <Stack gap="xs">
              {install && <Code label="install command" text={install} />}
              <Code source label="verification code" text={code} />
            </Stack>
          </Tabs.Panel>
        ))}
      </Tabs>
    </Panel>
  );
}
