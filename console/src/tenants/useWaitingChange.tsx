import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, body } from "../api/client";
import { readTenant } from "../api/queries";
import type { Tenant } from "../api/types";
import { LoadedPlan } from "../plan/LoadedPlan";
import { Unconfirmed } from "../plan/Losses";
import { TenantPlanSummary } from "../plan/TenantPlanSummary";
import { Notice } from "../ui/Notice";
import { useText } from "./text";

export const skipWindow = (id: string, dry_run = false) =>
  body(api.POST("/v1/tenants/{id}/skip-window", { params: { path: { id }, query: { dry_run } } }));

/** The plan of the change that waits for a tenant's window. Nothing can be confirmed: it has its rollout's consent. */
export function useWaitingChange({ id, deferred }: Tenant) {
  const t = useText();
  const [{ rollout, isNew }, show] = useState({ rollout: deferred?.rollout, isNew: false });
  const dryRun = useQuery({
    queryKey: ["waiting-change", id, rollout],
    queryFn: () => skipWindow(id, true),
    enabled: !!rollout,
    gcTime: 0,
    staleTime: "static",
  });

  /** If another change waits by now, its plan takes the place. If-Match cannot tell: a rollout leaves the ETag. */
  async function isOvertaken() {
    const latest = (await body(readTenant(id))).deferred?.rollout;
    if (!latest || latest === rollout) return false;
    show({ rollout: latest, isNew: true });
    return true;
  }

  const plan = rollout && (
    <LoadedPlan query={dryRun}>
      {({ plan }) =>
        plan && (
          <>
            <Unconfirmed of={plan} />
            <TenantPlanSummary tenant={id} plan={plan} />
          </>
        )
      }
    </LoadedPlan>
  );
  return { dryRun, plan, isOvertaken, warning: isNew && <Notice tone="warn" title={t.planHasChanged} /> };
}
