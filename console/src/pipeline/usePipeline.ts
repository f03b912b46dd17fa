import { useQuery } from "@tanstack/react-query";
import { api, eachPage } from "../api/client";
import type { Stage } from "../api/types";

export const POLL_MS = 5_000;

export const usePipeline = () =>
  useQuery({
    queryKey: ["pipeline"],
    queryFn: async () => {
      const pages = await eachPage((query) => api.GET("/v1/pipeline", { params: { query } }));
      const stages: Stage[] = pages.flatMap((page) => page.items);
      return { stages, unreadable: pages.flatMap((page) => page.unreadable ?? []) };
    },
    refetchInterval: POLL_MS,
  });

/** Each group after the one that it is promoted from. One whose source cannot be seen starts a chain. */
export function chainsOf(stages: Stage[]) {
  const placed = new Set<Stage>();
  function chainFrom(stage: Stage): Stage[] {
    if (placed.has(stage)) return [];
    placed.add(stage);
    return [stage, ...stages.filter((next) => next.promote_from === stage.app_group).flatMap(chainFrom)];
  }
  const firsts = stages.filter((stage) => !stages.some((other) => other.app_group === stage.promote_from));
  // All are tried afterwards, so that not even a circle hides a group.
  return [...firsts, ...stages].map(chainFrom).filter((chain) => chain.length > 0);
}
