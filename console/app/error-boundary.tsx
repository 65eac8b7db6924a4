import { Button } from "@mantine/core";
import { RefreshCw } from "lucide-react";
import { Component, type ReactNode } from "react";
import { Empty } from "../ui/empty.js";
import { Page } from "../ui/page.js";

/** Mostly for a page whose code cannot be fetched, as after an upgrade of the server. */
export class ErrorBoundary extends Component<{ children: ReactNode }, { failed: boolean }> {
  override state = { failed: false };

  static getDerivedStateFromError() {
    return { failed: true };
  }

  override render() {
    if (!this.state.failed) return this.props.children;
    const reload = <Button onClick={() => location.reload()}>Reload</Button>;
    return (
      <Page title="Something went wrong">
        <Empty icon={RefreshCw} title="This page could not be shown" next={reload}>
          The server may be out of reach, or may have been upgraded since the console was opened.
        </Empty>
      </Page>
    );
  }
}
