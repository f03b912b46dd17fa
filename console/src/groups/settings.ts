import type { Group } from "../api/types";

/** What a save can change beside the list of apps, for people to read. */
export function settingsOf({ template: { url, ref, path, commit }, ...group }: Group) {
  const list = { docker_infos: undefined, apps: undefined };
  const stamp = { version: 0, saved_at: "", saved_by: "", unchanged_since: undefined, warnings: undefined };
  return { ...group, ...list, ...stamp, template: { url, ref, path, commit } };
}
