import { useScope } from "../session/scope.js";
import { brand } from "../ui/brand.js";

/** What the server calls itself, its own operator keys and its commands when they act. */
const OWN_NAMES = /INTURN_OPERATOR_KEY$|operator\.key$|^Inturn$|inturn (keys create|serve)$/;

/** To the customers of a brand, all that the server's operator does is done by that brand. */
export function ActorName({ children }: { children: string }) {
  const { caller } = useScope();
  return caller.role === "operator" ? children : children.replace(OWN_NAMES, (own) => brand.name ?? own);
}
