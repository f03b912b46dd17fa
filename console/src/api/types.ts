import type { components } from "./schema";

type Schemas = components["schemas"];

export type AppChanges = Schemas["AppChanges"];
export type Candidate = Schemas["Candidate"];
export type Command = Schemas["Command"];
export type Counts = Schemas["Counts"];
export type DockerInfo = Schemas["DockerInfo"];
export type DriftPage = Schemas["DriftPage"];
export type Excluded = Schemas["Excluded"];
export type FoundTenant = Schemas["FoundTenant"];
export type Group = Schemas["Group"];
export type ImageSetting = Schemas["ImageSettingRecord"];
export type LossList = Schemas["LossList"];
export type Me = Schemas["Me"];
export type OffboardingPlan = Schemas["OffboardingPlan"];
export type Permission = Schemas["Permission"];
export type Plan = Schemas["PlanSummary"];
export type PlanGroup = Schemas["PlanGroup"];
export type Plane = Schemas["PlaneView"];
export type Rollout = Schemas["RolloutView"];
export type Side = Schemas["Side"];
export type SignIn = Schemas["SignIn"];
export type Tenant = Schemas["TenantView"];
export type TenantPlan = Schemas["TenantPlan"];
export type Trouble = Schemas["Trouble"];
export type Wave = Schemas["Wave"];
