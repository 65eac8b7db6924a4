import { useParams, useSearchParams } from "react-router";

/** A filter that lives in the address, so that every view can be linked to. */
export function useAddressState<Value extends string = string>(name: string, allowed?: readonly Value[]) {
  const [params, setParams] = useSearchParams();
  const text = (params.get(name) || undefined) as Value | undefined;
  const set = (next: string | null) => {
    const changed = new URLSearchParams(params);
    if (next) changed.set(name, next);
    else changed.delete(name);
    setParams(changed, { replace: true });
  };
  return [text && allowed?.includes(text) === false ? undefined : text, set] as const;
}

/** A part of the path that the route is sure to have. */
export function usePathPart(name: string): string {
  return useParams()[name] as string;
}
