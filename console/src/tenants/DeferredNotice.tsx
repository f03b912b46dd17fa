import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { api, body } from "../api/client";
import type { Tenant } from "../api/types";
import { useCan } from "../auth/session";
import { LoadedPlan } from "../plan/LoadedPlan";
import { Unconfirmed } from "../plan/Losses";
import { TenantPlanSummary } from "../plan/TenantPlanSummary";
import { Dialog, DialogButton, type Closable } from "../ui/Dialog";
import { Notice } from "../ui/Notice";
import { Time } from "../ui/Time";
import { useText } from "./text";

export function DeferredNotice({ tenant: { id, deferred } }: { tenant: Tenant }) {
  const t = useText();
  const can = useCan();
  if (!deferred) return null;
  const actions = (
    <>
      <Link href={`/rollouts/${deferred.rollout}`} className="button">
        {t.seeRollout}
      </Link>
      <DialogButton
        label={`${t.skipWindow}…`}
        hidden={!can("manage_tenants")}
        dialog={(close) => <SkipDialog id={id} close={close} />}
      />
    </>
  );
  return (
    <Notice tone="info" title={t.isDeferred} actions={actions}>
      {deferred.until && (
        <p>
          {t.opens}: <Time at={deferred.until} />
        </p>
      )}
    </Notice>
  );
}

/** Nothing can be confirmed here: the change carries the consent of its rollout. */
function SkipDialog({ id, close }: Closable & { id: string }) {
  const t = useText();
  const skip = (dry_run: boolean) =>
    body(api.POST("/v1/tenants/{id}/skip-window", { params: { path: { id }, query: { dry_run } } }));
  const dryRun = useQuery({ queryKey: ["skip-window", id], queryFn: () => skip(true), gcTime: 0, staleTime: "static" });
  return (
    <Dialog
      title={t.skipWindowTitle(id)}
      submitLabel={t.skipWindow}
      submit={() => skip(false)}
      blocked={!dryRun.isSuccess}
      close={close}
    >
      <p>{t.skipWindowHelp}</p>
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
    </Dialog>
  );
}
