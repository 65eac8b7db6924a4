import { Button, Group, PasswordInput, Stack } from "@mantine/core";
import { type SubmitEvent, useEffect, useState } from "react";
import { InturnError } from "../../src/client/index.js";
import { Brand, brand, Title } from "../ui/brand.js";
import { Callout } from "../ui/callout.js";
import { explain } from "../ui/wording.js";
import { isFramed } from "./saved-sessions.js";
import { keepEarlierSession, signIn, useSession } from "./session-store.js";

function KeyForm() {
  const [key, setKey] = useState("");
  const [status, setStatus] = useState<{ pending?: boolean; error?: string }>({});

  function submit(event: SubmitEvent) {
    event.preventDefault();
    setStatus({ pending: true });
    signIn(key).catch((error: Error) => {
      const refused = error instanceof InturnError && !error.transient && error.problem;
      setStatus({ error: refused ? "This key is not valid. It may be mistyped, revoked or expired." : explain(error) });
    });
  }

  return (
    <form onSubmit={submit}>
      <Stack>
        <PasswordInput
          label="API key"
          description="It is traded for a session of twelve hours, and is not stored."
          autoComplete="off"
          required
          withAsterisk={false}
          value={key}
          error={status.error}
          errorProps={{ role: "alert" }}
          onChange={(event) => setKey(event.target.value)}
        />
        <Button type="submit" loading={status.pending}>
          Sign in
        </Button>
        <p className="muted small">
          No key? Open this console from {brand.name ?? "the product that sends your webhooks"}.
          {!brand.name && (
            <>
              {" "}
              If you run this server, <code className="nowrap">inturn console</code> prints a link.
            </>
          )}
        </p>
      </Stack>
    </form>
  );
}

function AskHostForLink() {
  useEffect(() => {
    const to = location.hash.startsWith("#/") ? location.hash.slice(1) : "/";
    // Only the origins that the operator has listed can frame the console, so any parent may hear this.
    window.parent.postMessage({ type: "inturn:link-needed", to }, "*");
  }, []);
  return <p className="muted">If nothing happens, reload the page to get one.</p>;
}

export function SignIn() {
  const { session, notice } = useSession();
  const framedTitle = notice?.retry ? "This could not be opened" : "A new link is needed";
  return (
    <Stack component="main" maw="25rem" mx="auto" px="md" pt="14vh" gap="lg">
      <Title>Sign in</Title>
      <Brand />
      <h1>{isFramed ? framedTitle : "Sign in to manage webhooks"}</h1>
      {notice && (
        <Callout tone={notice.tone} role="alert">
          <p>{notice.text}</p>
          {(notice.retry || session) && (
            <Group gap="xs">
              {notice.retry && <Button onClick={notice.retry}>Try again</Button>}
              {session && !isFramed && (
                <Button variant="default" onClick={keepEarlierSession}>
                  Go on with the earlier session
                </Button>
              )}
            </Group>
          )}
        </Callout>
      )}
      {isFramed ? !notice?.retry && <AskHostForLink /> : <KeyForm />}
    </Stack>
  );
}
