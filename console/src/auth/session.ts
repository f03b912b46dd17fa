import { createContext, use } from "react";
import type { Me, Permission } from "../api/types";

/** `readAgain` is for after a new sign-in, which may be someone else's. */
export type Session = Me & { canSignOut: boolean; readAgain?: () => unknown };

export const SessionContext = createContext<Session>({ name: "", permissions: [], canSignOut: false });

/** Whether the permission holds in this app group, or with none named, in any. */
export const holds = ({ permissions, limited }: Me, permission: Permission, group?: string) =>
  permissions.includes(permission) && (!group || (limited?.[permission]?.includes(group) ?? true));

/** Whether the user has any of the permissions, in `group` if it is named. This only hides controls: the API decides. */
export function useCan(group?: string) {
  const me = use(SessionContext);
  return (...anyOf: Permission[]) => anyOf.some((permission) => holds(me, permission, group));
}
