// What a template reads and no record sets, which would fail a tenant's onboarding.
import type { Group } from "../api/types";
import { entriesOf, type Entry } from "./appList";

type Settings = Pick<Group, "env" | "vars">;
type Unset = { env: boolean; vars: string[] };

export function unsetBy(layers: Settings[], template: Group["template"], apps: Entry[]): Unset {
  const parts = ["base", ...apps.filter((app) => app.is_use).map((app) => `apps/${app.template_dir}`)];
  const uses = [...new Set(parts.flatMap((part) => template.parts?.[part]?.uses ?? []))].sort();
  const keys = uses.filter((name) => name.startsWith("vars.")).map((name) => name.slice("vars.".length));
  return {
    env: uses.includes("env") && !layers.some(({ env }) => env),
    vars: keys.filter((key) => !layers.some(({ vars = {} }) => Object.hasOwn(vars, key))),
  };
}

/** For a tenant of the group, on `plane` and in `tierName` if they are given. */
export function unsetIn(group: Group, plane: Settings = {}, tierName = group.default_tier) {
  const tier = tierName ? group.tiers?.[tierName] : undefined;
  const runs = (app: Entry) => !tier || app.is_required || tier.apps.includes(app.template_dir ?? "");
  return unsetBy([group, tier ?? {}, plane], group.template, entriesOf(group).filter(runs));
}
