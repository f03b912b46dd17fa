import { useState, type ReactNode } from "react";
import { useLocation } from "wouter";
import { conflictAbout } from "../api/client";
import type { Plan } from "../api/types";
import { useCan } from "../auth/session";
import { Dialog, type Closable } from "../ui/Dialog";
import { CheckField } from "../ui/Field";
import type { Form } from "../ui/form";
import { Notice, Remarks } from "../ui/Notice";
import { Warnings } from "../upkeep/TemplateChecks";
import { LoadedPlan } from "./LoadedPlan";
import { PlanSummary } from "./PlanSummary";
import { useText } from "./text";
import { useConsent } from "./useConsent";
import { usePlan, type PlanKind } from "./usePlan";

export type Agreement = { plan_id: string; confirm_removal: boolean };

type Props = Closable & {
  group: string;
  kind: PlanKind;
  title: string;
  submitLabel: (plan?: Plan) => string;
  start: (agreement: Agreement, query: { ignore_windows?: boolean }) => Promise<{ id: string }>;
  children?: ReactNode;
};

/** Shows the plan of a propagation, an upgrade or a rollback, and starts the rollout of that plan and no other. */
export function LaunchDialog({ group, kind, title, submitLabel, start, close, children }: Props) {
  const t = useText();
  const mayRemove = useCan(group)("propagate");
  const [, navigate] = useLocation();
  const [wasOutdated, setOutdated] = useState(false);
  const plan = usePlan(group, kind);
  const consent = useConsent(plan.data, plan.data?.confirmations);

  async function launch(form: Form) {
    try {
      const query = { ignore_windows: form.isChecked("ignore_windows") || undefined };
      const rollout = await start({ plan_id: plan.data!.id, confirm_removal: consent.isGiven }, query);
      navigate(`/rollouts/${rollout.id}`);
    } catch (error) {
      // A volume claim can reach a tenant's folder after the plan, with no change to the group.
      if (!conflictAbout("plan_id", error) && !conflictAbout("confirm_removal", error)) throw error;
      await plan.refetch();
      if (!conflictAbout("plan_id", error)) throw error;
      setOutdated(true);
      return "stay-open";
    }
  }

  return (
    <Dialog
      title={title}
      submitLabel={submitLabel(plan.data)}
      submit={launch}
      blocked={!plan.isSuccess || consent.isMissing}
      danger={kind.rollback}
      close={close}
      wide
      footer={
        <>
          {wasOutdated && <Notice tone="bad">{t.outdated}</Notice>}
          {mayRemove ? (
            consent.fields
          ) : (
            <Remarks tone="warn" title={t.errors.forbidden} items={plan.data?.confirmations} />
          )}
        </>
      }
    >
      {children}
      {!kind.rollback && mayRemove && (
        <CheckField name="ignore_windows" label={t.ignoreWindows} help={t.ignoreWindowsHelp} />
      )}
      <LoadedPlan query={plan}>{(plan) => <PlanSummary key={plan.id} {...{ group, plan, kind }} />}</LoadedPlan>
      <Warnings group={group} warnings={plan.data?.warnings} />
    </Dialog>
  );
}
