import { Button } from "@mantine/core";
import { RefreshCw } from "lucide-react";
import { Component, type ReactNode, useEffect } from "react";
import { useAction } from "../data/queries.js";
import { reloadPage } from "../session/session-store.js";
import { Empty } from "../ui/empty.js";
import { Failure } from "../ui/failure.js";
import { Page } from "../ui/page.js";

/** Asks the server first, since a reload during an outage would leave only the browser's own error page. */
function ReloadButton() {
  const check = useAction((api) => api.me());
  useEffect(() => void (check.isSuccess && reloadPage()), [check.isSuccess]);
  return (
    <>
      <Failure error={check.error} />
      <Button loading={check.isPending} onClick={() => check.mutate()}>
        Reload
      </Button>
    </>
  );
}

/** Mostly for a page whose code cannot be fetched, as after an upgrade of the server. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { failed: boolean }> {
  override state = { failed: false };

  static getDerivedStateFromError() {
    return { failed: true };
  }

  override render() {
    if (!this.state.failed) return this.props.children;
    return (
      <Page title="Something went wrong">
        <Empty icon={RefreshCw} title="This page could not be shown" next={<ReloadButton />}>
          The service may have been out of reach, or may have been updated since you opened it.
        </Empty>
      </Page>
    );
  }
}
