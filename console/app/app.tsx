import { useMantineColorScheme } from "@mantine/core";
import { Notifications } from "@mantine/notifications";
import { MutationCache, QueryCache, QueryClient, QueryClientProvider } from "@tanstack/react-query";
import { useEffectEvent, useLayoutEffect, useState } from "react";
import { HashRouter } from "react-router";
import { InturnError } from "../../src/client/index.js";
import { useCallerInOrg } from "../data/reads.js";
import { ScopeProvider, useScope } from "../session/scope.js";
import { forgetSession, useSession } from "../session/session-store.js";
import { SignIn } from "../session/sign-in.js";
import { Frame } from "../ui/frame.js";
import { Loading } from "../ui/loaded.js";
import { Pages } from "./pages.js";
import { Sidebar } from "./sidebar.js";

function createQueryClient(token: string): QueryClient {
  const onError = (error: Error) => {
    if (error instanceof InturnError && error.status === 401) forgetSession(token);
  };
  // The API client does the retrying, and the server may be reachable while the browser thinks itself offline.
  const policy = { retry: false, networkMode: "always" } as const;
  return new QueryClient({
    queryCache: new QueryCache({ onError }),
    mutationCache: new MutationCache({ onError }),
    defaultOptions: { queries: policy, mutations: policy },
  });
}

function Console({ token }: { token: string }) {
  const { org, pickedOrg } = useScope();
  const orgName = useCallerInOrg().data?.org?.name ?? org ?? "All orgs";
  return (
    <Frame sidebar={<Sidebar orgName={orgName} token={token} />} caption={orgName}>
      <Pages key={pickedOrg} />
    </Frame>
  );
}

/** Each session has a cache of its own, so nothing read for one org is ever shown to another. */
function SignedIn({ token }: { token: string }) {
  const [queries] = useState(() => createQueryClient(token));
  return (
    <QueryClientProvider client={queries}>
      <HashRouter useTransitions={false}>
        <ScopeProvider token={token}>
          <Console token={token} />
        </ScopeProvider>
      </HashRouter>
      <Notifications limit={3} />
    </QueryClientProvider>
  );
}

export function App() {
  const { session, opening, theme, notice } = useSession();
  const { setColorScheme } = useMantineColorScheme({ keepTransitions: true });
  const setTheme = useEffectEvent(setColorScheme);
  useLayoutEffect(() => {
    if (theme === "light" || theme === "dark") setTheme(theme);
  }, [theme]);
  if (opening) return <Loading />;
  return session && !notice ? <SignedIn key={session.token} token={session.token} /> : <SignIn />;
}
