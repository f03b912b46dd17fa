import {
  keepPreviousData,
  QueryCache,
  QueryClient,
  useInfiniteQuery,
  useMutation,
  type InfiniteData,
} from "@tanstack/react-query";
import { useRef } from "react";
import { ApiError, body, isStale, type ReadPage } from "./client";

const mayPass = (error: Error) => error instanceof ApiError && (error.status === 0 || error.status >= 500);

export const queryClient: QueryClient = new QueryClient({
  // A dry run is a read, and can be the first to learn that what is on screen is out of date.
  queryCache: new QueryCache({
    onError: (error) => void (isStale(error) && queryClient.invalidateQueries({ predicate: (it) => !it.state.error })),
  }),
  // "always", because the browser may be offline while the API is on this machine.
  defaultOptions: {
    queries: { networkMode: "always", retry: (failures, error) => failures < 1 && mayPass(error) },
    mutations: { networkMode: "always" },
  },
});

/**
 * A write, after which what is on screen is read again. A refusal too can mean that it is out of date.
 * While one is under way, `mutate` does nothing. `isPending` tells that only from the next render on.
 */
export function useWrite<Input = void, Output = unknown>(write: (input: Input) => Promise<Output>) {
  const isBusy = useRef(false);
  const mutation = useMutation({
    mutationFn: write,
    onSettled() {
      isBusy.current = false;
      void queryClient.invalidateQueries();
    },
  });
  const mutate: typeof mutation.mutate = (...input) => {
    if (isBusy.current) return;
    isBusy.current = true;
    mutation.mutate(...input);
  };
  return { ...mutation, mutate };
}

/** A list that only grows, so it is read a page at a time. */
export function usePages<T>(queryKey: unknown[], readPage: ReadPage<T>, refetchInterval?: number) {
  return useInfiniteQuery({
    queryKey,
    queryFn: ({ pageParam }) => body(readPage({ cursor: pageParam })),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next,
    select: (data: InfiniteData<{ items: T[] }>) => data.pages.flatMap((page) => page.items),
    refetchInterval,
    // When the key changes, the list stays on screen, and so does a dialog that was opened from it.
    placeholderData: keepPreviousData,
  });
}
