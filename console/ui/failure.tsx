import { type ReactNode, useLayoutEffect, useRef, useState } from "react";
import { Callout } from "./callout.js";
import { Prose } from "./prose.js";
import { explain } from "./wording.js";

interface FailureProps {
  error: Error | null;
  /** For a read, which nobody has just asked for, and so must not take the focus. */
  quiet?: boolean;
  children?: ReactNode;
}

export function Failure({ error, quiet, children }: FailureProps) {
  const element = useRef<HTMLDivElement>(null);
  const [form, setForm] = useState<HTMLFormElement | null>();
  useLayoutEffect(() => {
    setForm(element.current?.closest("form"));
    if (error && !quiet) element.current?.focus();
  }, [error, quiet]);
  if (!error) return null;
  return (
    <div className="failure" ref={element} role="alert" tabIndex={-1}>
      <Callout tone="bad">
        <p>
          <Prose>{explain(error, form)}</Prose>
        </p>
        {children}
      </Callout>
    </div>
  );
}
