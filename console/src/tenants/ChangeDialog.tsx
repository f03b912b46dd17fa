import { useQuery } from "@tanstack/react-query";
import { useId, useState, type ReactNode } from "react";
import { body, conflictAbout, type Reply } from "../api/client";
import type { Tenant } from "../api/types";
import { LoadedPlan } from "../plan/LoadedPlan";
import { TenantPlanSummary } from "../plan/TenantPlanSummary";
import { useConsent } from "../plan/useConsent";
import { Dialog, type Closable } from "../ui/Dialog";
import { Notice } from "../ui/Notice";
import { useText } from "./text";

export type Guard = { dry_run?: boolean; confirm_removal?: boolean };

type Props = Closable & {
  title: string;
  submitLabel: string;
  send: (query: Guard) => Reply<Tenant>;
  /** The choices that `send` depends on. Another value needs another plan. */
  choices?: string;
  /** For choices that are typed: the plan waits for a button, since each dry run is in the audit log. */
  plansOnRequest?: boolean;
  /** A failure that asked for confirmation, which it can do for hand edits alone. */
  unconfirmed?: string;
  blocked?: boolean;
  danger?: boolean;
  children: ReactNode;
};

/** Changes one tenant, after a dry run of the same request has shown what that does. */
export function ChangeDialog({ send, choices = "", plansOnRequest, unconfirmed, children, ...dialog }: Props) {
  const t = useText();
  const [requested, setRequested] = useState<string>();
  const [hasPlanChanged, setPlanChanged] = useState(false);
  const isPlanned = !plansOnRequest || requested === choices;
  const dryRun = useQuery({
    queryKey: ["tenant-plan", useId(), choices],
    queryFn: () => body(send({ dry_run: true })),
    enabled: isPlanned,
    gcTime: 0,
    staleTime: "static",
  });
  const plan = dryRun.data?.plan ?? undefined;
  const confirmations = plan?.confirmations ?? [];
  const consent = useConsent(plan, plan && unconfirmed && confirmations.length === 0 ? [unconfirmed] : confirmations);
  // What a failure asked about may have been mended since, and then there is nothing to agree to.
  const needsConsent = confirmations.length > 0 || !!plan?.lost_edit_count;

  async function submit() {
    if (!isPlanned) {
      setRequested(choices);
      return "stay-open";
    }
    // A rollout or a save of the group changes the plan, and not the tenant's ETag. An equal plan keeps its identity.
    if ((await dryRun.refetch()).data?.plan !== plan) {
      setPlanChanged(true);
      return "stay-open";
    }
    try {
      await send({ confirm_removal: consent.isGiven });
    } catch (error) {
      // A volume claim can reach the tenant's folder after the plan.
      if (conflictAbout("confirm_removal", error)) await dryRun.refetch();
      throw error;
    }
  }

  return (
    <Dialog
      {...dialog}
      submitLabel={isPlanned ? dialog.submitLabel : t.showPlan}
      submit={submit}
      blocked={dialog.blocked || (isPlanned && (!dryRun.isSuccess || (needsConsent && consent.isMissing)))}
      danger={dialog.danger || needsConsent}
      footer={
        <>
          {hasPlanChanged && <Notice tone="warn" title={t.planHasChanged} />}
          {consent.fields}
        </>
      }
    >
      {children}
      {isPlanned && (
        <LoadedPlan query={dryRun}>
          {({ id, plan }) => plan && <TenantPlanSummary tenant={id} plan={plan} />}
        </LoadedPlan>
      )}
    </Dialog>
  );
}
