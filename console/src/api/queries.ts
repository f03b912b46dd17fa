// The reads that several screens share.
import { queryOptions, useQuery } from "@tanstack/react-query";
import { allPages, api, body, tagged } from "./client";

export const BUSY_POLL_MS = 1_000;
const IDLE_POLL_MS = 15_000;

type HasStatus = { status: string };

export const isInFlight = ({ status }: HasStatus) =>
  ["READY", "IN_PROGRESS", "RUNNING", "PAUSED", "AWAITING_APPROVAL"].includes(status);

export const pollFor = (record?: HasStatus) => (record && isInFlight(record) ? BUSY_POLL_MS : IDLE_POLL_MS);

/** A long list takes many requests, so it is read less often. */
function pollForList(records: HasStatus[] = []) {
  return (records.some(isInFlight) ? BUSY_POLL_MS : IDLE_POLL_MS) + records.length * 10;
}

export const useGroups = () =>
  useQuery({
    queryKey: ["groups"],
    queryFn: () => allPages((query) => api.GET("/v1/app-groups", { params: { query } })),
    refetchInterval: IDLE_POLL_MS,
  });

export const readGroup = (id: string) => api.GET("/v1/app-groups/{id}", { params: { path: { id } } });
export const readPlane = (id: string) => api.GET("/v1/app-planes/{id}", { params: { path: { id } } });
export const readTenant = (id: string) => api.GET("/v1/tenants/{id}", { params: { path: { id } } });

export const useGroup = (id: string) =>
  useQuery({ queryKey: ["group", id], queryFn: () => body(readGroup(id)), refetchInterval: IDLE_POLL_MS });

export const usePlanes = () =>
  useQuery({
    queryKey: ["planes"],
    queryFn: () => allPages((query) => api.GET("/v1/app-planes", { params: { query } })),
    refetchInterval: ({ state }) => pollForList(state.data),
  });

export const usePlane = (id: string) =>
  useQuery({
    queryKey: ["plane", id],
    queryFn: () => tagged(readPlane(id)),
    refetchInterval: ({ state }) => pollFor(state.data?.value),
  });

export const useTenants = () =>
  useQuery({
    queryKey: ["tenants"],
    queryFn: ({ signal }) => allPages((query) => api.GET("/v1/tenants", { params: { query }, signal })),
    refetchInterval: ({ state }) => pollForList(state.data),
  });

export const useTenant = (id: string, enabled = true) =>
  useQuery({
    queryKey: ["tenant", id],
    queryFn: () => tagged(readTenant(id)),
    refetchInterval: ({ state }) => pollFor(state.data?.value),
    enabled,
  });

export const useImageSettings = () =>
  useQuery({
    queryKey: ["image-settings"],
    queryFn: () => allPages((query) => api.GET("/v1/image-settings", { params: { query } })),
  });

export const useCandidates = (id: string) => useQuery(candidatesOf(id));

export const candidatesOf = (id: string) =>
  queryOptions({
    queryKey: ["candidates", id],
    queryFn: () => body(api.GET("/v1/app-groups/{id}/candidates", { params: { path: { id } } })),
  });
