import { useAddress } from "../ui/useAddress";
import type { FleetRow } from "./standing";

type Name = "q" | "status" | "group" | "plane" | "tier" | "app" | "lacks";

export type Filters = ReturnType<typeof useFilters>;

export function useFilters() {
  const { get, set, clear } = useAddress<Name>();
  const [search, status, group, plane, tier, app, lacks] = [
    get("q").trim().toLowerCase(),
    get("status"),
    get("group"),
    get("plane"),
    get("tier"),
    get("app"),
    get("lacks"),
  ];

  return {
    get,
    set,
    clear,
    /** Apart from the rest, so that each status can show how many tenants choosing it would leave. */
    matchesStatus: (row: FleetRow) => !status || row.standing.toLowerCase() === status,
    matchesRest: (row: FleetRow) =>
      row.searchText.includes(search) &&
      (!group || row.group === group) &&
      (!plane || row.tenant.app_plane === plane) &&
      (!tier || row.tier === tier) &&
      (!app || row.has.has(app)) &&
      (!lacks || !row.has.has(lacks)),
  };
}
