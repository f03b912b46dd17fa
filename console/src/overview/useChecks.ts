import { useQueries, useQuery, useQueryClient } from "@tanstack/react-query";
import { useEffect } from "react";
import { api, body, eachPage } from "../api/client";
import type { Plane, Stage } from "../api/types";
import { POLL_MS } from "../pipeline/usePipeline";
import { driftCheck, type DriftReport } from "../upkeep/driftCheck";

/** Up to so many tenants, drift is looked for without being asked. */
const SMALL_FLEET = 100;
const DRIFT_POLL_MS = 10 * 60_000;
/** The records of 3,000 tenants are read every minute and a half. */
const POLL_MS_PER_TENANT = 30;

/** A check that had to leave busy tenants out is soon made again. */
const driftPoll = ({ state }: { state: { data?: DriftReport } }) =>
  state.data?.busy.length ? 3 * POLL_MS : DRIFT_POLL_MS;

/** With the planes that cannot be read, which the other screens leave out. */
export const usePlaneList = () =>
  useQuery({
    queryKey: ["overview-planes"],
    queryFn: async () => {
      const pages = await eachPage((query) => api.GET("/v1/app-planes", { params: { query } }));
      const planes: Plane[] = pages.flatMap((page) => page.items).filter((plane) => plane.status !== "DELETED");
      return { planes, unreadable: pages.flatMap((page) => page.unreadable ?? []) };
    },
    refetchInterval: POLL_MS,
  });

export const tenantsOn = (planes: Plane[]) => planes.reduce((sum, plane) => sum + plane.tenants, 0);

/** For each plane that has tenants, how they stand and what has drifted. */
export function useChecks(all: Plane[], stages: Stage[]) {
  const client = useQueryClient();
  const planes = all.filter((plane) => plane.tenants > 0);
  const total = tenantsOn(planes);
  const attention = useQueries({
    queries: planes.map(({ id }) => ({
      queryKey: ["attention", id],
      queryFn: () => body(api.GET("/v1/app-planes/{id}/attention", { params: { path: { id } } })),
      refetchInterval: POLL_MS + total * POLL_MS_PER_TENANT,
    })),
  });
  const drift = useQueries({
    queries: planes.map(({ id }) => ({ ...driftCheck(id), enabled: total <= SMALL_FLEET, refetchInterval: driftPoll })),
  });
  // A large fleet is read seldom, so it is read again whenever a rollout starts or stops.
  const rollouts = stages.map(({ rollout }) => `${rollout?.id} ${rollout?.status}`).join();
  useEffect(
    () => void client.invalidateQueries({ queryKey: ["attention"] }, { cancelRefetch: false }),
    [client, rollouts],
  );
  return planes.map((plane, index) => ({ plane, attention: attention[index]!, drift: drift[index]! }));
}

export type Check = ReturnType<typeof useChecks>[number];
