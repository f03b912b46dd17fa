// How a tenant compares with what its plane's group has saved.
import { isInFlight } from "../api/queries";
import type { Group, Plane, Tenant } from "../api/types";
import { entriesOf, folderOf, type Entry } from "../groups/appList";
import { formatLabels } from "../ui/form";

/** By app folder: its tag, the tag of each of several images, or "on" for an app that has none. */
export type Tags = Map<string, string>;

/** The plane's list. Its apps are by folder, with those that are off. */
export function listedOn(plane?: Plane) {
  const entries = plane ? entriesOf(plane) : [];
  const apps = new Map(entries.flatMap((entry) => (entry.template_dir ? [[entry.template_dir, entry] as const] : [])));
  const repositories = new Map(entries.flatMap((entry) => [...(entry.images ?? [])]));
  /** Of an image, or of an app's first. */
  const repositoryOf = (name: string) => {
    const app = apps.get(name);
    return repositories.get(name) ?? app?.repository_name ?? [...(app?.images?.values() ?? [])][0];
  };
  const tagOf = (name: string) => entries.find((entry) => entry.key === repositoryOf(name))?.tag;
  return { entries, apps, repositoryOf, tagOf };
}
export type Listed = ReturnType<typeof listedOn>;

export function spell(images: [string, string | undefined][]) {
  if (images.length <= 1) return images[0]?.[1] ?? "on";
  const sorted = images.toSorted(([a], [b]) => (a < b ? -1 : 1));
  return sorted.map(([name, tag]) => `${name} ${tag}`).join(", ");
}

/** The app's cell with the tags that `tagOf` gives. A running app keeps its images until it is upgraded. */
export function tagsIn(app: string, listed: Listed, tagOf: (name: string) => string | undefined, tenant?: Tenant) {
  const declared = tenant?.apps.includes(app)
    ? Object.hasOwn(tenant.images, app) && Object.keys(tenant.images[app] ?? {})
    : listed.apps.get(app)?.images?.keys();
  return spell([...(declared || [app])].map((name) => [name, tagOf(name)]));
}

/** The tag that an exception gives the image, under its own name or that of any app that runs it. */
function ownTag(tenant: Tenant, listed: Listed, name: string) {
  const isSame = (other: string) => (listed.repositoryOf(other) ?? other) === (listed.repositoryOf(name) ?? name);
  return Object.entries(tenant.exceptions).find(([other, { tag }]) => tag && isSame(other))?.[1].tag ?? undefined;
}

const tierOf = (tenant: Tenant, group?: Group) => tenant.tier ?? group?.default_tier ?? undefined;

/** A required app is in every tier, and a group with no tiers ignores a tenant's. */
export function isInTier(app: Entry, tenant: Tenant, group?: Group) {
  const tier = Object.entries(group?.tiers ?? {}).find(([name]) => name === tierOf(tenant, group))?.[1];
  return !tier || app.is_required || tier.apps.includes(folderOf(app));
}

/** What the tenant should have: its tier's apps with its own exceptions, or what it has while rollouts skip it. */
export function wantedBy(tenant: Tenant, listed: Listed, group?: Group): Tags {
  const has = tagsOf(tenant);
  if (tenant.pin ?? tenant.suspension) return has;
  const exceptions = new Map(Object.entries(tenant.exceptions));
  const wanted: Tags = new Map();
  for (const app of new Set([...listed.apps.keys(), ...exceptions.keys()])) {
    const [info, exception] = [listed.apps.get(app), exceptions.get(app)];
    const isOn =
      (info?.is_required && info.is_use) || (exception?.is_use ?? (info?.is_use && isInTier(info, tenant, group)));
    const tagOf = (name: string) =>
      ownTag(tenant, listed, name) ?? listed.tagOf(name) ?? tenant.images[app]?.[name] ?? has.get(app);
    if (isOn) wanted.set(app, tagsIn(app, listed, tagOf, tenant));
  }
  return wanted;
}

export function tagsOf({ apps, tags, images }: Tenant): Tags {
  const cell = (app: string) =>
    spell(Object.entries(Object.hasOwn(images, app) ? { ...images[app] } : { [app]: tags[app] }));
  return new Map(apps.map((app) => [app, cell(app)]));
}

/** Whether the app has an exception, or one of its images has. */
export const hasException = ({ exceptions, images }: Tenant, app: string) =>
  Object.hasOwn(exceptions, app) || Object.keys(images[app] ?? {}).some((name) => exceptions[name]?.tag);

/** The apps that an exception turns on or off. */
const switchedIn = (tenant: Tenant) =>
  Object.entries(tenant.exceptions).flatMap(([app, { is_use }]) => (typeof is_use === "boolean" ? [app] : []));

/** A status for `<Status>`. A busy tenant is IN_PROGRESS, and a settled one SUSPENDED, PINNED, CURRENT or BEHIND. */
export function standingOf(tenant: Tenant, group?: Group): string {
  if (isInFlight(tenant)) return tenant.action === "offboarding" ? "LEAVING" : "IN_PROGRESS";
  if (tenant.status !== "SUCCESS" || !group) return tenant.status;
  if (tenant.suspension) return "SUSPENDED";
  if (tenant.pin) return "PINNED";
  // A save of only the strategy, the deadline or the shared secrets gives a tenant nothing new.
  const hasAll = (tenant.group_version ?? 0) >= (group.unchanged_since ?? group.version);
  return tenant.app_group === group.id && hasAll ? "CURRENT" : "BEHIND";
}

export type FleetRow = {
  tenant: Tenant;
  group?: string;
  tier?: string;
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
    const group = plane && groupsById.get(plane.app_group);
    return {
      tenant,
      group: plane?.app_group,
      tier: tierOf(tenant, group),
      standing: standingOf(tenant, group),
      has: tagsOf(tenant),
      wanted: wantedBy(tenant, listed, group),
      searchText,
    };
  });
  return rows.sort((a, b) => (a.tenant.id < b.tenant.id ? -1 : 1));
}

export function appsOf(rows: Pick<FleetRow, "tenant" | "has" | "wanted">[]) {
  const apps = new Set<string>();
  for (const { tenant, has, wanted } of rows)
    for (const app of [...has.keys(), ...wanted.keys(), ...switchedIn(tenant)]) apps.add(app);
  return [...apps].sort();
}

/** For each app, the tags that most of these tenants have. */
export function usualTags(rows: FleetRow[], apps: string[]): Tags {
  const usual: Tags = new Map();
  for (const app of apps) {
    const counts = new Map<string, number>();
    for (const { has, wanted } of rows) {
      const tags = has.get(app) ?? wanted.get(app);
      if (tags) counts.set(tags, (counts.get(tags) ?? 0) + 1);
    }
    const [commonest] = [...counts].sort((a, b) => b[1] - a[1]);
    if (commonest) usual.set(app, commonest[0]);
  }
  return usual;
}
