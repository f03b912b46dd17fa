// What needs a person, worked out from the records and the checks.
import { isInFlight } from "../api/queries";
import type { Attention, Group, Plane, Stage } from "../api/types";
import { verdictOf } from "../upkeep/driftCheck";
import type { Check } from "./useChecks";

export type StageRollout = NonNullable<Stage["rollout"]>;

export type Need = { key: string } & (
  | { kind: "unreadable"; cause: string }
  | { kind: "unchecked"; plane: string; cause: string; retry: () => unknown }
  | { kind: "plane"; plane: Plane }
  | { kind: "tenant"; failure: Attention["failures"][number] }
  | { kind: "moreTenants"; plane: string; count: number }
  | { kind: "outage"; plane: string; count: number; cause: string }
  | { kind: "rollout"; group: string; rollout: StageRollout }
  | { kind: "pullRequest"; request: Attention["pull_requests"][number] }
  | { kind: "holdup"; group: string; cause: string }
  | { kind: "drift"; plane: string; count: number }
  | { kind: "save"; group: Group; behind: number; isNew: boolean }
);

/** The most pressing first. */
const ORDER: Need["kind"][] = [
  "unreadable",
  "unchecked",
  "plane",
  "rollout",
  "tenant",
  "moreTenants",
  "outage",
  "pullRequest",
  "holdup",
  "drift",
  "save",
];
const MOST_FAILURES = 5;

function ofTenants({ plane: { id: plane }, attention: { data, error, refetch } }: Check): Need[] {
  if (error) return [{ key: plane, kind: "unchecked", plane, cause: error.message, retry: refetch }];
  if (!data) return [];
  const named = data.failures.slice(0, MOST_FAILURES);
  const needs: Need[] = named.map((failure) => ({ key: failure.tenant, kind: "tenant", failure }));
  const count = data.failure_count - named.length;
  if (count > 0) needs.push({ key: plane, kind: "moreTenants", plane, count });
  if (data.outage) needs.push({ key: plane, kind: "outage", plane, count: data.delayed, cause: data.outage });
  for (const request of data.pull_requests)
    needs.push({ key: `${plane} ${request.url}`, kind: "pullRequest", request });
  return needs;
}

function ofDrift({ plane: { id: plane }, drift }: Check): Need[] {
  const verdict = verdictOf(drift);
  if (verdict === "failed") {
    const cause = drift.error?.message ?? drift.data?.unread[0] ?? "";
    return [{ key: `${plane} drift`, kind: "unchecked", plane, cause, retry: drift.refetch }];
  }
  const count = drift.data?.items.filter(({ kind }) => kind !== "failed").length ?? 0;
  return verdict === "drifted" ? [{ key: plane, kind: "drift", plane, count }] : [];
}

const isStopped = ({ status }: StageRollout) => ["FAILED", "AWAITING_APPROVAL", "PAUSED"].includes(status);

function ofGroup({ rollout, rotation, released, holdup }: Stage, group: Group, checks: Check[]): Need[] {
  const own = checks.filter(({ plane }) => plane.app_group === group.id);
  const counts = own.flatMap(({ attention }) => attention.data ?? []);
  const behind = counts.reduce((sum, it) => sum + it.behind, 0);
  // Those that wait for their windows get their change unasked.
  const isAnyLeft = counts.some((it) => it.behind > it.deferred);
  const isNew = (group.unchanged_since ?? group.version) > Math.max(rollout?.version ?? 0, released?.version ?? 0);
  const isCutShort = rollout?.status === "CANCELLED" && !isNew && isAnyLeft;

  const stopped = [rollout, rotation].flatMap((it) =>
    it && (isStopped(it) || (it === rollout && isCutShort)) ? [it] : [],
  );
  const needs: Need[] = stopped.map((rollout) => ({ key: rollout.id, kind: "rollout", group: group.id, rollout }));
  if (holdup) needs.push({ key: group.id, kind: "holdup", group: group.id, cause: holdup });
  const isExplained = !!rollout && (isInFlight(rollout) || stopped.includes(rollout));
  if (isNew ? behind > 0 || isExplained : isAnyLeft && !isExplained)
    needs.push({ key: group.id, kind: "save", group, behind, isNew });
  return needs;
}

export type Records = { planes: Plane[]; groups: Group[]; stages: Stage[]; unreadable: string[] };

export function needsOf({ planes, groups, stages, unreadable }: Records, checks: Check[]) {
  const needs: Need[] = [
    ...unreadable.map((cause): Need => ({ key: cause, kind: "unreadable", cause })),
    ...planes.filter((plane) => plane.error).map((plane): Need => ({ key: plane.id, kind: "plane", plane })),
    ...checks.flatMap(ofTenants),
    ...checks.flatMap(ofDrift),
    ...stages.flatMap((stage) => {
      const group = groups.find(({ id }) => id === stage.app_group);
      return group ? ofGroup(stage, group, checks) : [];
    }),
  ];
  return needs.sort((a, b) => ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind));
}
