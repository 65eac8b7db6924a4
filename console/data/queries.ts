import { useWindowEvent } from "@mantine/hooks";
import { notifications } from "@mantine/notifications";
import { type InfiniteData, useInfiniteQuery, useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect, useId, useRef, useState } from "react";
import { type Client, InturnError, type Page } from "../../src/client/index.js";
import { useScope } from "../session/scope.js";
import { explain } from "../ui/wording.js";
import { showLateSecret } from "./late-secret.js";
import { rememberKeys } from "./remembered-keys.js";

/** Milliseconds between looks. TanStack Query makes none while the tab is hidden. */
export const LIVE = 2500;
export const SLOW = 15_000;

const PAGE_SIZE = 25;
/** The feed may answer a rare filter with empty pages. So many are passed over before the reader is asked. */
const EMPTY_PAGES_PASSED = 10;

interface ReadOptions {
  every?: number | false;
  enabled?: boolean;
  /** For a form, which must not start from what an earlier visit has read. */
  fresh?: boolean;
}

/** A read that met an outage is tried again, so that its page recovers by itself. */
function interval(error: Error | null, every: number | false = false) {
  return error instanceof InturnError && error.transient ? LIVE : every;
}

/** What was read before must not stay on the screen once the thing is gone. */
function withoutGone<Query extends { data: unknown; error: Error | null }>(query: Query): Query {
  return query.error instanceof InturnError && query.error.status === 404 ? { ...query, data: undefined } : query;
}

export function useRead<Data>(key: unknown[], read: (api: Client) => Promise<Data>, options: ReadOptions = {}) {
  const { api, pickedOrg, allOrgs } = useScope();
  const reader = useId();
  const query = useQuery({
    queryKey: [pickedOrg, allOrgs, ...key, options.fresh && reader],
    queryFn: () => read(api),
    refetchInterval: ({ state }) => interval(state.error, options.every),
    enabled: options.enabled,
    ...(options.fresh && { gcTime: 0 }),
  });
  return withoutGone(query);
}

type ReadPage<Item> = (api: Client, page: { cursor: string | undefined; limit: number }) => Promise<Page<Item>>;

/** Stays live until more pages are loaded: then rows hold still for the reader, and the server is spared. */
export function usePages<Item>(key: unknown[], read: ReadPage<Item>, options: ReadOptions = {}) {
  const { api, pickedOrg, allOrgs } = useScope();
  const queries = useQueryClient();
  const queryKey = [pickedOrg, allOrgs, ...key];
  const holdsStill = (data?: InfiniteData<unknown>) => (data?.pages.length ?? 0) > 1;
  const query = useInfiniteQuery({
    queryKey,
    initialPageParam: undefined as string | undefined,
    async queryFn({ pageParam }) {
      let page = await read(api, { cursor: pageParam, limit: PAGE_SIZE });
      for (let passed = 0; page.has_more && page.data.length === 0 && passed < EMPTY_PAGES_PASSED; passed++) {
        page = await read(api, { cursor: page.next_cursor ?? undefined, limit: PAGE_SIZE });
      }
      return page;
    },
    getNextPageParam: (page) => (page.has_more ? page.next_cursor : undefined),
    select: ({ pages }) => pages.flatMap((page) => page.data),
    refetchInterval: ({ state }) => !holdsStill(state.data) && interval(state.error, options.every),
    enabled: options.enabled,
    gcTime: 0,
  });
  const restart = () => queries.resetQueries({ queryKey, exact: true });
  return { ...withoutGone(query), restart: holdsStill(queries.getQueryData(queryKey)) ? restart : undefined };
}

interface ActionOptions<Result> {
  /** What to tell the user once it has worked. */
  done?: string;
  onSuccess?: (result: Result) => void;
  onError?: (error: Error) => void;
  /** Each press is a new request, even if the one before got no answer. */
  alwaysNew?: boolean;
}

/** A change, after which everything on the screen is read again. The caller shows `error`. */
export function useAction<Result, Input = void>(
  act: (api: Client, input: Input) => Promise<Result>,
  { done, onSuccess, onError, alwaysNew }: ActionOptions<Result> = {},
) {
  const { apiWith } = useScope();
  const queries = useQueryClient();
  const [keys] = useState(rememberKeys);
  const shown = useRef(false);
  useEffect(() => {
    shown.current = true;
    return () => {
      shown.current = false;
    };
  }, []);
  const action = useMutation({
    mutationFn: (input: Input) => act(apiWith(keys.fetch), input),
    // An answer may hold a secret, which should not outlive its dialog.
    gcTime: 0,
    onError(error) {
      if (alwaysNew) keys.forget();
      if (shown.current) onError?.(error);
      else showFailure(error);
    },
    onSuccess(result) {
      keys.forget();
      if (done) notifications.show({ message: done, role: "status" });
      if (shown.current) onSuccess?.(result);
      else showLateSecret(result);
      // After the render that `onSuccess` causes, so that a page which has just been left is not read again.
      setTimeout(() => queries.invalidateQueries());
    },
  });
  // The answer that is on its way may hold a secret, so the browser asks before the page is closed.
  useWindowEvent("beforeunload", (event) => action.isPending && event.preventDefault());
  return action;
}

export function showFailure(error: Error): void {
  notifications.show({ color: "red", message: explain(error).replaceAll("`", ""), autoClose: 10_000 });
}

/** An action for a lone button, which has no place of its own to show a failure. */
export function useButtonAction(act: (api: Client) => Promise<unknown>, done?: string) {
  const { mutate, isPending } = useAction(act, { done, onError: showFailure, alwaysNew: true });
  return { onClick: () => mutate(), loading: isPending };
}
