import { Center, Loader } from "@mantine/core";
import type { ReactNode } from "react";
import { Failure } from "./failure.js";

export function Loading() {
  return (
    <Center h={160} role="progressbar" aria-label="Loading">
      <Loader size="sm" color="gray" />
    </Center>
  );
}

interface LoadedProps<Data> {
  query: { data: Data | undefined; error: Error | null };
  children: (data: Data) => ReactNode;
}

/** A failed refresh is shown above what was loaded before, so that stale figures do not pass for live ones. */
export function Loaded<Data>({ query: { data, error }, children }: LoadedProps<Data>) {
  return (
    <>
      {error && (
        <div className="load-failure">
          <Failure error={error} quiet />
        </div>
      )}
      {data === undefined ? !error && <Loading /> : children(data)}
    </>
  );
}
