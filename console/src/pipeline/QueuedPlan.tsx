import type { UseQueryResult } from "@tanstack/react-query";
import { isInFlight } from "../api/queries";
import type { Plan, Stage } from "../api/types";
import { LoadedPlan } from "../plan/LoadedPlan";
import { PlanSummary } from "../plan/PlanSummary";
import type { PlanKind } from "../plan/usePlan";
import { Notice, Remarks } from "../ui/Notice";
import { Warnings } from "../upkeep/TemplateChecks";
import { useText } from "./text";

type Props = { stage: Stage; kind: PlanKind; query: UseQueryResult<Plan> };

/** The plan of a deployment or a promotion, which join the group's queue. */
export function QueuedPlan({ stage: { app_group: group, rollout }, kind, query }: Props) {
  const t = useText();
  return (
    <>
      {rollout && isInFlight(rollout) && <Notice tone="warn">{t.willWait}</Notice>}
      <LoadedPlan query={query}>{(plan) => <PlanSummary key={plan.id} {...{ group, plan, kind }} />}</LoadedPlan>
      <Remarks tone="warn" title={t.confirmsNoRemoval} items={query.data?.confirmations} />
      <Warnings group={group} warnings={query.data?.warnings} />
    </>
  );
}
