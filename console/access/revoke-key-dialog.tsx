import { Checkbox } from "@mantine/core";
import { useState } from "react";
import type { Client, Key } from "../../src/client/index.js";
import { SCOPES } from "../../src/protocol/access.js";
import { Confirm } from "../data/confirm.js";
import { useRead } from "../data/queries.js";
import { useScope } from "../session/scope.js";
import { Callout } from "../ui/callout.js";
import type { Closable } from "../ui/dialog.js";
import { Failure } from "../ui/failure.js";

/** No key makes a stronger one, so only a key with every scope can replace any other. */
const isFull = ({ scopes }: Key) => SCOPES.every((scope) => scopes.includes(scope));

async function isLastFullKey(serverApi: Client, key: Key): Promise<boolean> {
  if (!isFull(key)) return false;
  for await (const other of serverApi.keys.list({ role: "operator" })) {
    if (other.id !== key.id && isFull(other) && other.expires_at === null) return false;
  }
  return true;
}

export function RevokeKeyDialog({ apiKey, onClose }: Closable & { apiKey: Key }) {
  const { serverApi } = useScope();
  const [accepted, setAccepted] = useState(false);
  const isLast = useRead(["last-full-key"], () => isLastFullKey(serverApi, apiKey), { fresh: true });
  return (
    <Confirm
      title={`Revoke ${apiKey.name}?`}
      submitLabel="Revoke key"
      disabled={isLast.data !== false && !accepted}
      act={(api) => api.keys.revoke(apiKey.id)}
      done="Key revoked."
      onClose={onClose}
    >
      <p>It stops working at once, and so do the console sessions that came from it. This cannot be undone.</p>
      <Failure error={isLast.error} quiet />
      {isLast.data && (
        <Callout tone="warn">
          <p>
            This is the last lasting operator key with every scope. Unless <code>INTURN_OPERATOR_KEY</code> is set, only{" "}
            <code className="nowrap">inturn keys create --local</code> on the server can make another.
          </p>
          <Checkbox label="Revoke it all the same" checked={accepted} onChange={() => setAccepted(!accepted)} />
        </Callout>
      )}
    </Confirm>
  );
}
