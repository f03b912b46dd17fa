// Naming each step of a tenant's history, from what it changed.
import type { TenantChange } from "../api/types";
import { effectsOn } from "../plan/Effects";
import type { useText } from "./text";

type Name = keyof ReturnType<typeof useText>["steps"];

function ofField({ field, to }: TenantChange["fields"][number]): Name {
  const isSet = to !== null;
  switch (field.split(".")[0]) {
    case "pin":
      return isSet ? "pinned" : "unpinned";
    case "suspension":
      return isSet ? "suspending" : "resuming";
    case "offboarding":
      return isSet ? "offboarding" : "calledOff";
    case "exceptions":
      return isSet ? "exceptionSet" : "exceptionCleared";
    case "protected":
      return isSet ? "protected" : "unprotected";
    case "tier":
      return "tier";
    case "env":
    case "vars":
      return "values";
    case "window":
      return "window";
    default:
      return "edited";
  }
}

/** `earlier` is the entry before it, if that has been read. */
function ofCommit({ by, apps, holding, rollout, rollout_kind }: TenantChange, earlier?: TenantChange): Name {
  if (!holding) return "offboarded";
  if (!by) return "begins";
  if (rollout) return rollout_kind ?? "rollout";
  if (earlier && !earlier.holding) return "onboarded";
  if (typeof apps.suspends === "boolean") return apps.suspends ? "suspended" : "resumed";
  const before = earlier?.holding?.app_group === holding.app_group ? earlier.holding.group_version : undefined;
  const moved = before && holding.group_version ? holding.group_version - before : 0;
  if (moved !== 0) return moved < 0 ? "rolledBack" : "movedOn";
  return effectsOn(apps).every(({ kind }) => kind === "upgraded") ? "rendered" : "appsChanged";
}

export function namesOf(change: TenantChange, earlier?: TenantChange): Name[] {
  const { fields, holding } = change;
  if (fields.some(({ field, from }) => field === "app_plane" && from === null))
    return [holding ? "adopted" : "created"];
  return fields.length > 0 ? [...new Set(fields.map(ofField))] : [ofCommit(change, earlier)];
}
