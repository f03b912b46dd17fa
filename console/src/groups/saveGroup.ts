import { queryClient } from "../api/cache";
import { api, body, ifVersion } from "../api/client";
import type { components } from "../api/schema";
import type { Group } from "../api/types";
import { folderOf, type Change } from "./appList";

/** Saves on top of `base` or not at all. Its whole body goes back, so fields that this page does not know survive. */
export async function saveGroup(base: Group, changed: Partial<components["schemas"]["GroupInput"]>) {
  const params = { path: { id: base.id }, header: ifVersion(base.version) };
  const saved = await body(api.PUT("/v1/app-groups/{id}", { params, body: { ...base, ...changed } }));
  queryClient.setQueryData(["group", base.id], saved);
  return saved.version;
}

/** Makes the changes on top of `base` or not at all, each at the tag that was shown. */
export async function switchApps(base: Group, changes: Change[]) {
  const params = { path: { id: base.id }, header: ifVersion(base.version) };
  const apps = changes.map(({ kind, entry }) => {
    const is_use = kind === "tag" ? undefined : entry.is_use;
    return { app: entry.repository_name ?? folderOf(entry), is_use, tag: entry.tag };
  });
  const { group } = await body(api.POST("/v1/app-groups/{id}/switch", { params, body: { apps } }));
  queryClient.setQueryData(["group", base.id], group);
  return group.version;
}
