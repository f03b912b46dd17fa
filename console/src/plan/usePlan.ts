import { useQuery } from "@tanstack/react-query";
import { useId } from "react";
import { api, body } from "../api/client";
import type { Side } from "../api/types";

/** Empty for a propagation. */
export type PlanKind = {
  upgrade?: boolean;
  rollback?: boolean;
  promote?: string;
  deploy?: string;
  rollout?: string;
  retry?: boolean;
  version?: number;
  app?: string;
  take?: Side;
};

/** A plan is never an old one from the cache, and does not change unannounced while it is being read. */
export const usePlan = (id: string, query: PlanKind = {}, enabled = true) =>
  useQuery({
    queryKey: ["plan", id, query, useId()],
    queryFn: () => body(api.GET("/v1/app-groups/{id}/plan/summary", { params: { path: { id }, query } })),
    enabled,
    gcTime: 0,
    staleTime: "static",
  });
