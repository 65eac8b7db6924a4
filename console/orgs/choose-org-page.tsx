import { Building2 } from "lucide-react";
import { Empty } from "../ui/empty.js";
import { Page } from "../ui/page.js";
import { Panel } from "../ui/panel.js";
import { OrgSwitcher } from "./org-switcher.js";

export function ChooseOrgPage() {
  return (
    <Page title="Choose an org">
      <Panel flush>
        <Empty icon={Building2} title="This page is about one org" next={<OrgSwitcher label="Choose…" staysOnPage />}>
          You are looking across all orgs. Choose one to go on.
        </Empty>
      </Panel>
    </Page>
  );
}
