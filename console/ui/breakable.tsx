import { Fragment } from "react";

/** Lets a URL or a dotted name wrap between its parts rather than inside one. */
export function Breakable({ children }: { children: string }) {
  return children.split(/(?=[/._])/).map((part, index) => (
    // biome-ignore lint/suspicious/noArrayIndexKey: the parts of a text never change places
    <Fragment key={index}>
      {index > 0 && <wbr />}
      {part}
    </Fragment>
  ));
}
