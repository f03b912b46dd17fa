import { api, ifMatch, type Tagged } from "../api/client";
import { usePlane } from "../api/queries";
import type { Tenant, TenantPlan } from "../api/types";
import { TenantPlanSummary } from "../plan/TenantPlanSummary";
import { Dialog, type Closable } from "../ui/Dialog";
import { CheckField, TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { useAsOpened } from "../ui/opening";
import { HoldNotice } from "../ui/HoldNotice";
import { ChangeDialog } from "./ChangeDialog";
import { useText } from "./text";

/** A suspension touches no app's files, and holds every other change back, so its plan is always this. */
const SUSPENDING: TenantPlan = {
  suspends: true,
  added: [],
  removed: [],
  retagged: [],
  lost_edits: [],
  lost_edit_count: 0,
  confirmations: [],
  unread: [],
  notes: [],
};

export function SuspensionNotice({ suspension }: Pick<Tenant, "suspension">) {
  const t = useText();
  return suspension && <HoldNotice hold={suspension} tone="warn" title={t.suspendedBy(suspension.by)} />;
}

/** Suspends the tenant, or resumes one that was suspended when it opened. */
export function SuspensionDialog({ tenant, close }: Closable & { tenant: Tagged<Tenant> }) {
  const t = useText();
  const { value, etag } = useAsOpened(tenant);
  const path = { id: value.id };
  const plane = usePlane(value.app_plane).data?.value;
  if (value.suspension)
    return (
      <ChangeDialog
        title={t.resumeTitle(value.id)}
        submitLabel={t.resume}
        send={(query) => api.DELETE("/v1/tenants/{id}/suspension", { params: { path, query, header: ifMatch(etag) } })}
        close={close}
      >
        <SuspensionNotice suspension={value.suspension} />
        <p>{t.resumeHelp}</p>
      </ChangeDialog>
    );
  // No If-Match: as a pin, it must get through while a rollout is changing the tenant.
  const suspend = (form: Form) =>
    api.PUT("/v1/tenants/{id}/suspension", {
      params: { path },
      body: { reason: form.text("reason"), leave_pods: form.isChecked("leave_pods") },
    });
  return (
    <Dialog title={t.suspendTitle(value.id)} submitLabel={t.suspend} submit={suspend} close={close} danger>
      <p>{t.suspendHelp}</p>
      <TenantPlanSummary tenant={value.id} plan={SUSPENDING} />
      <TextField name="reason" label={t.reason} required />
      {plane && !plane.cluster?.context && <CheckField name="leave_pods" label={t.leavePods} help={t.leavePodsHelp} />}
    </Dialog>
  );
}
