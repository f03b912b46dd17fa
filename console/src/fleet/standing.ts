// How a tenant compares with what its plane's group has saved.
import { isInFlight } from "../api/queries";
import type { Group, Plane, Tenant } from "../api/types";
import { formatLabels } from "../ui/form";

/** Tags by app folder. */
export type Tags = Map<string, string>;

/** The plane's list by app folder, with the apps that are off. */
export const listedOn = (plane?: Plane) =>
  new Map(plane?.docker_infos.flatMap((info) => (info.template_dir ? [[info.template_dir, info] as const] : [])));

/** What the tenant should have: its group's apps with its own exceptions, or under a pin what it has. */
export function wantedBy(tenant: Tenant, listed: ReturnType<typeof listedOn>): Tags {
  const has = tagsOf(tenant);
  if (tenant.pin) return has;
  const exceptions = new Map(Object.entries(tenant.exceptions));
  const wanted: Tags = new Map();
  for (const app of new Set([...listed.keys(), ...exceptions.keys()])) {
    const [info, exception] = [listed.get(app), exceptions.get(app)];
    const isOn = (info?.is_required && info.is_use) || (exception?.is_use ?? info?.is_use);
    const tag = exception?.tag ?? info?.tag ?? has.get(app);
    if (isOn && tag) wanted.set(app, tag);
  }
  return wanted;
}

export const tagsOf = (tenant: Tenant): Tags => new Map(Object.entries(tenant.tags));

/** A status for `<Status>`. Every busy tenant is IN_PROGRESS, and a settled one is PINNED, CURRENT or BEHIND. */
export function standingOf(tenant: Tenant, group?: Group): string {
  if (isInFlight(tenant)) return tenant.action === "offboarding" ? "LEAVING" : "IN_PROGRESS";
  if (tenant.status !== "SUCCESS" || !group) return tenant.status;
  if (tenant.pin) return "PINNED";
  // A save of only the strategy, the deadline or the shared secrets gives a tenant nothing new.
  const hasAll = (tenant.group_version ?? 0) >= (group.unchanged_since ?? group.version);
  return tenant.app_group === group.id && hasAll ? "CURRENT" : "BEHIND";
}

export type FleetRow = {
  tenant: Tenant;
  group?: string;
  standing: string;
  has: Tags;
  wanted: Tags;
  searchText: string;
};

export function fleetRows(tenants: Tenant[], planes: Plane[], groups: Group[]): FleetRow[] {
  const groupsById = new Map(groups.map((group) => [group.id, group]));
  const byId = new Map(planes.map((plane) => [plane.id, { plane, listed: listedOn(plane) }]));
  const rows = tenants.map((tenant) => {
    const { plane, listed = listedOn() } = byId.get(tenant.app_plane) ?? {};
    const searchText = [tenant.id, tenant.display_name, formatLabels(tenant.labels)].join("\n").toLowerCase();
    return {
      tenant,
      group: plane?.app_group,
      standing: standingOf(tenant, plane && groupsById.get(plane.app_group)),
      has: tagsOf(tenant),
      wanted: wantedBy(tenant, listed),
      searchText,
    };
  });
  return rows.sort((a, b) => (a.tenant.id < b.tenant.id ? -1 : 1));
}

export function appsOf(rows: Pick<FleetRow, "tenant" | "has" | "wanted">[]) {
  const apps = new Set<string>();
  for (const { tenant, has, wanted } of rows)
    for (const app of [...has.keys(), ...wanted.keys(), ...Object.keys(tenant.exceptions)]) apps.add(app);
  return [...apps].sort();
}
