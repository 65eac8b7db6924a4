import { useQuery } from "@tanstack/react-query";
import { createContext, type ReactNode, use, useMemo } from "react";
import { useSearchParams } from "react-router";
import { type Caller, type Client, createClient, type Fetch } from "../../src/client/index.js";
import { ACCESS, type Access } from "../../src/protocol/access.js";
import { Loaded } from "../ui/loaded.js";
import { setReader } from "../ui/wording.js";
import { serverUrl } from "./session-store.js";

/** Who is looking, and at which org. */
export interface Scope {
  caller: Caller;
  /** Its calls name the org in the address, if there is one. */
  api: Client;
  /** The same, sending its requests through `fetch`. */
  apiWith: (fetch: Fetch) => Client;
  /** Its calls name no org. */
  serverApi: Client;
  /** The org that an operator has put in the address. */
  pickedOrg: string | undefined;
  /** The org in view, unless an operator is looking across several. */
  org: string | undefined;
  /** For queries: set when an operator is looking across orgs. */
  allOrgs: true | undefined;
  can: (access: keyof typeof ACCESS) => boolean;
  /** The address of a page, for the org in view or for the one given. */
  to: (path: string, query?: Record<string, string | undefined>) => string;
}

const ScopeContext = createContext<Scope | undefined>(undefined);

export function useScope(): Scope {
  return use(ScopeContext) as Scope;
}

function connect(token: string, org?: string, fetch?: Fetch): Client {
  return createClient({ url: serverUrl, apiKey: token, retries: 1, org, fetch });
}

function allows(access: Access, caller: Caller): boolean {
  return access[caller.role]?.some((scope) => caller.scopes.includes(scope)) ?? false;
}

async function identify(serverApi: Client) {
  const caller = await serverApi.me();
  setReader(caller.role);
  const orgs = allows(ACCESS.manageOrgs, caller) ? (await serverApi.orgs.list({ limit: 2 })).data : [];
  // An operator with a single org has nothing to choose between.
  return { caller, onlyOrg: caller.role === "operator" ? orgs.length === 1 && orgs[0] : caller.org };
}

function address(path: string, query: Record<string, string | undefined>): string {
  const search = new URLSearchParams(Object.entries(query).filter((entry): entry is [string, string] => !!entry[1]));
  return search.size > 0 ? `${path}?${search}` : path;
}

export function ScopeProvider({ token, children }: { token: string; children: ReactNode }) {
  const serverApi = useMemo(() => connect(token), [token]);
  const identity = useQuery({
    queryKey: ["identity"],
    queryFn: () => identify(serverApi),
    refetchInterval: ({ state }) => (state.error ? 2500 : 30_000),
  });
  const orgInAddress = useSearchParams()[0].get("org")?.trim();

  const scope = useMemo((): Scope | undefined => {
    if (!identity.data) return undefined;
    const { caller, onlyOrg } = identity.data;
    const isOperator = caller.role === "operator";
    const pickedOrg = isOperator && orgInAddress && /^[ -~]+$/.test(orgInAddress) ? orgInAddress : undefined;
    const org = pickedOrg ?? (onlyOrg ? onlyOrg.uid : undefined);
    return {
      caller,
      api: connect(token, pickedOrg),
      apiWith: (fetch) => connect(token, pickedOrg, fetch),
      serverApi,
      pickedOrg,
      org,
      allOrgs: org === undefined || undefined,
      can: (access) => allows(ACCESS[access], caller),
      to(path, { org: target = org, ...query } = {}) {
        // Pages about one thing name their org, so that a saved address still works once there are more orgs.
        // A customer's pages all do, so that a tab opened from this one takes the right session.
        const implied = isOperator && onlyOrg && target === onlyOrg.uid && path.lastIndexOf("/") === 0;
        return address(path, { org: implied ? undefined : target, ...query });
      },
    };
  }, [identity.data, orgInAddress, serverApi, token]);

  return scope ? <ScopeContext value={scope}>{children}</ScopeContext> : <Loaded query={identity}>{() => null}</Loaded>;
}
