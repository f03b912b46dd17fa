import type { ComponentType } from "react";
import type { Permission } from "../api/types";
import { AuditPage } from "../audit/AuditPage";
import { FleetPage } from "../fleet/FleetPage";
import { GroupPage } from "../groups/GroupPage";
import { GroupsPage } from "../groups/GroupsPage";
import { ImagesPage } from "../images/ImagesPage";
import { OverviewPage } from "../overview/OverviewPage";
import { PipelinePage } from "../pipeline/PipelinePage";
import { PlanePage } from "../planes/PlanePage";
import { PlanesPage } from "../planes/PlanesPage";
import { RolesPage } from "../roles/RolesPage";
import { RolloutPage } from "../rollouts/RolloutPage";
import { RolloutsPage } from "../rollouts/RolloutsPage";
import { TenantPage } from "../tenants/TenantPage";

export type Area = {
  /** The key of its label and of its icon. */
  name: "overview" | "fleet" | "groups" | "pipeline" | "rollouts" | "planes" | "images" | "roles" | "audit";
  path: string;
  needsAnyOf: Permission[];
  List: ComponentType;
  /** Shown at `<path>/<id>` and `<path>/<id>/<tab>`. */
  Detail?: ComponentType<{ id: string; tab?: string }>;
};

/** The menu and the routes. */
export const AREAS: Area[] = [
  { name: "overview", path: "/overview", needsAnyOf: ["read"], List: OverviewPage },
  { name: "fleet", path: "/tenants", needsAnyOf: ["read"], List: FleetPage, Detail: TenantPage },
  { name: "groups", path: "/groups", needsAnyOf: ["read"], List: GroupsPage, Detail: GroupPage },
  { name: "pipeline", path: "/pipeline", needsAnyOf: ["read"], List: PipelinePage },
  {
    name: "rollouts",
    path: "/rollouts",
    needsAnyOf: ["read", "read_rollouts"],
    List: RolloutsPage,
    Detail: RolloutPage,
  },
  { name: "planes", path: "/planes", needsAnyOf: ["read"], List: PlanesPage, Detail: PlanePage },
  { name: "images", path: "/images", needsAnyOf: ["read"], List: ImagesPage },
  { name: "roles", path: "/roles", needsAnyOf: ["manage_roles"], List: RolesPage },
  { name: "audit", path: "/audit", needsAnyOf: ["read_audit"], List: AuditPage },
];
