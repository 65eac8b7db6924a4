import { Stack, Tabs } from "@mantine/core";
import type { Webhook } from "../../src/client/index.js";
import { Code } from "../ui/code.js";
import { Panel } from "../ui/panel.js";
import { Prose } from "../ui/prose.js";
import { verificationInstructions } from "./verification-snippets.js";

export function VerificationCode({ webhook }: { webhook: Webhook }) {
  const instructions = verificationInstructions(webhook);
  const snippets = Object.entries(instructions.snippets);
  return (
    <Panel title="Verify deliveries">
      <p className="muted">
        Anyone can post to your URL, so check each signature. <Prose>{instructions.advice}</Prose>
      </p>
      <Tabs key={instructions.advice} defaultValue="Node.js" keepMounted={false}>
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
