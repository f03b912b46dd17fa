import { queryOptions, type UseQueryResult } from "@tanstack/react-query";
import { api, eachPage } from "../api/client";

async function compare(id: string, signal: AbortSignal) {
  const pages = await eachPage((query) =>
    api.GET("/v1/app-planes/{id}/drift", { params: { path: { id }, query }, signal }),
  );
  return {
    items: pages.flatMap((page) => page.items),
    unread: pages.flatMap((page) => page.unread),
    busy: pages.flatMap((page) => page.busy),
    notes: [...new Set(pages.flatMap((page) => page.notes))],
    at: new Date().toISOString(),
  };
}
export type DriftReport = Awaited<ReturnType<typeof compare>>;

/** A comparison reads every tenant's folder, so no write repeats it, and the overview shares it with the plane's page. */
export const driftCheck = (plane: string) =>
  queryOptions({
    queryKey: ["drift", plane],
    queryFn: ({ signal }) => compare(plane, signal),
    gcTime: 60_000,
    staleTime: "static",
  });

/** The one place that decides whether a plane is `clean`. An earlier report counts for nothing once a check fails. */
export function verdictOf({ data, error, isFetching }: UseQueryResult<DriftReport>) {
  if (error && !isFetching) return "failed";
  if (!data || error) return isFetching ? "checking" : "unchecked";
  if (data.unread.length > 0) return "failed";
  // A failed tenant is shown as that, and Tenantry keeps hand edits on purpose.
  if (data.items.some(({ kind }) => kind !== "hand_edit" && kind !== "failed")) return "drifted";
  if (data.busy.length > 0) return "partial";
  return data.items.some(({ kind }) => kind === "hand_edit") ? "edited" : "clean";
}
export type Verdict = ReturnType<typeof verdictOf>;
