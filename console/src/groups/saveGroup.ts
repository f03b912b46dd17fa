import { queryClient } from "../api/cache";
import { api, body, ifVersion } from "../api/client";
import type { Group } from "../api/types";
import { folderOf, type Change } from "./appList";

/** What came of a save. One that changes nothing makes no version. */
export type Outcome = { kind: "saved" | "same" | "sameTemplate"; version: number };

/** Puts the reply on screen at once. */
export function outcomeOf(base: Group, saved: Group, ifSame: Outcome["kind"] = "same"): Outcome {
  queryClient.setQueryData(["group", saved.id], saved);
  return { kind: saved.version === base.version ? ifSame : "saved", version: saved.version };
}

const onTopOf = ({ id, version }: Group) => ({ path: { id }, header: ifVersion(version) });

export async function refreshTemplate(base: Group) {
  const { group } = await body(api.POST("/v1/app-groups/{id}/refresh", { params: onTopOf(base) }));
  return outcomeOf(base, group, "sameTemplate");
}

/** Makes the changes on top of `base` or not at all, each at the tag that was shown. */
export async function switchApps(base: Group, changes: Change[]) {
  const apps = changes.map(({ kind, entry }) => {
    const is_use = kind === "tag" ? undefined : entry.is_use;
    return { app: entry.repository_name ?? folderOf(entry), is_use, tag: entry.tag };
  });
  const { group } = await body(api.POST("/v1/app-groups/{id}/switch", { params: onTopOf(base), body: { apps } }));
  return outcomeOf(base, group);
}
