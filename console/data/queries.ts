import { notifications } from "@mantine/notifications";
import { useInfiniteQuery, useMutation, useQuery, useQueryClient } from "@tanstack/react-query";
import type { Client, Page } from "../../src/client/index.js";
import { useScope } from "../session/scope.js";

/** Milliseconds between looks. TanStack Query makes none while the tab is hidden. */
export const LIVE = 2500;
export const SLOW = 15_000;

const PAGE_SIZE = 25;
/** The feed may answer a rare filter with empty pages. So many are passed over before the reader is asked. */
const EMPTY_PAGES_PASSED = 10;

interface ReadOptions {
  every?: number | false;
  enabled?: boolean;
}

export function useRead<Data>(key: unknown[], read: (api: Client) => Promise<Data>, options: ReadOptions = {}) {
  const { api, pickedOrg, allOrgs } = useScope();
  return useQuery({
    queryKey: [pickedOrg, allOrgs, ...key],
    queryFn: () => read(api),
    refetchInterval: options.every,
    enabled: options.enabled,
  });
}

type ReadPage<Item> = (api: Client, page: { cursor: string | undefined; limit: number }) => Promise<Page<Item>>;

/** Stays live until more pages are loaded: then rows hold still for the reader, and the server is spared. */
export function usePages<Item>(key: unknown[], read: ReadPage<Item>, options: ReadOptions = {}) {
  const { api, pickedOrg, allOrgs } = useScope();
  return useInfiniteQuery({
    queryKey: [pickedOrg, allOrgs, ...key],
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
    refetchInterval: ({ state }) => (state.data?.pages.length ?? 0) <= 1 && (options.every ?? false),
    enabled: options.enabled,
    gcTime: 0,
  });
}

interface ActionOptions<Result> {
  /** What to tell the user once it has worked. */
  done?: string;
  onSuccess?: (result: Result) => void;
  onError?: (error: Error) => void;
}

/** A change, after which everything on the screen is read again. The caller shows `error`. */
export function useAction<Result, Input = void>(
  act: (api: Client, input: Input) => Promise<Result>,
  { done, onSuccess, onError }: ActionOptions<Result> = {},
) {
  const { api } = useScope();
  const queries = useQueryClient();
  return useMutation({
    mutationFn: (input: Input) => act(api, input),
    // An answer may hold a secret, which should not outlive its dialog.
    gcTime: 0,
    onError,
    onSuccess(result) {
      if (done) notifications.show({ message: done, role: "status" });
      onSuccess?.(result);
      // After the render that `onSuccess` causes, so that a page which has just been left is not read again.
      setTimeout(() => queries.invalidateQueries());
    },
  });
}

/** An action for a lone button, which has no place of its own to show a failure. */
export function useButtonAction(act: (api: Client) => Promise<unknown>, done?: string) {
  const { mutate, isPending } = useAction(act, {
    done,
    onError: (error) => notifications.show({ color: "red", message: error.message, autoClose: 10_000 }),
  });
  return { onClick: () => mutate(), loading: isPending };
}
