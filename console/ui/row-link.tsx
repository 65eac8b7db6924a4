import { Link } from "react-router";
import { Breakable } from "./breakable.js";

/** The link that a click anywhere on its row follows. */
export function RowLink({ to, children }: { to: string; children: string }) {
  return (
    <Link className="row-link" to={to}>
      <Breakable>{children}</Breakable>
    </Link>
  );
}
