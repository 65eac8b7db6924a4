import { Compass, Lock } from "lucide-react";
import { type ComponentType, lazy, Suspense } from "react";
import { Route, Routes, useLocation } from "react-router";
import type { ACCESS } from "../../src/protocol/access.js";
import { ChooseOrgPage } from "../orgs/choose-org-page.js";
import { OverviewPage } from "../overview/overview-page.js";
import { useScope } from "../session/scope.js";
import { Empty } from "../ui/empty.js";
import { Loading } from "../ui/loaded.js";
import { Page } from "../ui/page.js";
import { ErrorBoundary } from "./error-boundary.js";

interface PageEntry {
  component: ComponentType;
  access: keyof typeof ACCESS;
  needsOrg?: boolean;
}

/** All but the overview are fetched when first opened, which keeps the first load small. */
export const PAGES = {
  "/": { component: OverviewPage, access: "read" },
  "/webhooks": { component: lazy(() => import("../webhooks/webhooks-page.js")), access: "read" },
  "/webhooks/new": {
    component: lazy(() => import("../webhooks/new-webhook-page.js")),
    access: "manageWebhooks",
    needsOrg: true,
  },
  "/webhooks/:id": { component: lazy(() => import("../webhooks/webhook-page.js")), access: "read", needsOrg: true },
  "/webhooks/:id/edit": {
    component: lazy(() => import("../webhooks/edit-webhook-page.js")),
    access: "manageWebhooks",
    needsOrg: true,
  },
  "/webhooks/:id/deliveries/:deliveryId": {
    component: lazy(() => import("../deliveries/delivery-page.js")),
    access: "read",
    needsOrg: true,
  },
  "/deliveries": { component: lazy(() => import("../deliveries/deliveries-page.js")), access: "read" },
  "/usage": { component: lazy(() => import("../overview/usage-page.js")), access: "read" },
  "/events": { component: lazy(() => import("../events/events-page.js")), access: "read" },
  "/events/:id": { component: lazy(() => import("../events/event-page.js")), access: "read", needsOrg: true },
  "/rejected": { component: lazy(() => import("../events/rejected-events-page.js")), access: "publish" },
  "/catalog": { component: lazy(() => import("../catalog/catalog-page.js")), access: "anyKey" },
  "/catalog/:name": { component: lazy(() => import("../catalog/event-type-page.js")), access: "anyKey" },
  "/keys": { component: lazy(() => import("../access/keys-page.js")), access: "manageAccess" },
  "/admin-addresses": {
    component: lazy(() => import("../access/admin-addresses-page.js")),
    access: "manageAccess",
    needsOrg: true,
  },
  "/audit-log": { component: lazy(() => import("../access/audit-log-page.js")), access: "manageAccess" },
  "/orgs": { component: lazy(() => import("../orgs/orgs-page.js")), access: "manageOrgs" },
} satisfies Record<string, PageEntry>;

function Guarded({ component: Component, access, needsOrg }: PageEntry) {
  const { can, allOrgs } = useScope();
  if (can(access)) return needsOrg && allOrgs ? <ChooseOrgPage /> : <Component />;
  return (
    <Page title="No access">
      <Empty icon={Lock} title="Your role or scopes do not cover this page">
        Sign in with a key that does, or ask for a link with a stronger role.
      </Empty>
    </Page>
  );
}

function NotFound() {
  return (
    <Page title="Not found">
      <Empty icon={Compass} title="There is no page at this address">
        Check the address, or pick a page from the menu.
      </Empty>
    </Page>
  );
}

export function Pages() {
  return (
    <ErrorBoundary key={useLocation().pathname}>
      <Suspense fallback={<Loading />}>
        <Routes>
          {Object.entries(PAGES).map(([path, entry]) => (
            <Route key={path} path={path} element={<Guarded {...entry} />} />
          ))}
          <Route path="*" element={<NotFound />} />
        </Routes>
      </Suspense>
    </ErrorBoundary>
  );
}
