import type { ReactNode } from "react";
import type { Client } from "../../src/client/index.js";
import { type Closable, FormDialog } from "../ui/dialog.js";
import { useAction } from "./queries.js";

interface ConfirmProps extends Closable {
  title: string;
  submitLabel: string;
  act: (api: Client) => Promise<unknown>;
  done: string;
  onDone?: () => void;
  disabled?: boolean;
  children: ReactNode;
}

/** Asks before a change that cannot simply be undone. */
export function Confirm({ act, done, onDone, ...dialog }: ConfirmProps) {
  const action = useAction(act, { done, onSuccess: onDone ?? dialog.onClose });
  return <FormDialog {...dialog} danger action={action} />;
}
