import { Button, PasswordInput, Stack } from "@mantine/core";
import { type SubmitEvent, useState } from "react";
import { InturnError } from "../../src/client/index.js";
import { Callout } from "../ui/callout.js";
import { Brand } from "../ui/frame.js";
import { dismissProblem, isFramed, signIn, useSession } from "./session-store.js";

function KeyForm() {
  const [key, setKey] = useState("");
  const [status, setStatus] = useState<{ pending?: boolean; error?: string }>({});

  function submit(event: SubmitEvent) {
    event.preventDefault();
    setStatus({ pending: true });
    signIn(key).catch((error: Error) => {
      const refused = error instanceof InturnError && error.status === 401;
      setStatus({ error: refused ? "This key is not valid. It may be mistyped or revoked." : error.message });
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
          No key? Open this console from the product that sends your webhooks. If you run this server,{" "}
          <code className="nowrap">inturn console</code> prints a link.
        </p>
      </Stack>
    </form>
  );
}

export function SignIn() {
  const { token, problem } = useSession();
  return (
    <Stack component="main" maw="25rem" mx="auto" px="md" pt="14vh" gap="lg">
      <title>Sign in · Inturn</title>
      <Brand />
      <h1>{isFramed ? "A new link is needed" : "Sign in to manage webhooks"}</h1>
      {problem && (
        <Callout tone="warn" role="alert">
          <p>{problem}</p>
          {token && (
            <Button variant="default" onClick={dismissProblem}>
              Go on with the earlier session
            </Button>
          )}
        </Callout>
      )}
      {isFramed ? <p className="muted">Reload the page to get one.</p> : <KeyForm />}
    </Stack>
  );
}
