import { useState } from "react";
import { api } from "../api/client";
import { useTenant } from "../api/queries";
import type { Side, Tenant, Trouble } from "../api/types";
import { useCan } from "../auth/session";
import { SideField } from "../plan/SideField";
import { Dialog, DialogButton, type Closable } from "../ui/Dialog";
import { CheckField } from "../ui/Field";
import { Loaded } from "../ui/Loaded";
import { Cause } from "../ui/Notice";
import { ChangeDialog, type Guard } from "./ChangeDialog";
import { OffboardingLosses, useOffboardingPlan } from "./OffboardDialog";
import { useText } from "./text";

/** `trouble` is the tenant's, or that of a rollout's row. */
type Props = { tenant: string; trouble: Trouble };

const retry = (id: string, query: Guard & { take?: Side; provision?: boolean }) =>
  api.POST("/v1/tenants/{id}/retry", { params: { path: { id }, query } });

export function RetryButton({ tenant, trouble }: Props) {
  const t = useText();
  return (
    <DialogButton
      label={`${t.retry}…`}
      name={t.retryTenant(tenant)}
      hidden={!useCan()("manage_tenants")}
      dialog={(close) => <RetryDialog {...{ tenant, trouble, close }} />}
    />
  );
}

/** What a retry does depends on what has failed, which only the tenant's record says. */
function RetryDialog(props: Props & Closable) {
  const query = useTenant(props.tenant, useCan()("read"));
  const record = query.data?.value;
  if (query.isLoading) return null;
  return record?.action === "offboarding" ? (
    <RetryOffboarding {...props} />
  ) : (
    <RetryChange {...props} record={record} />
  );
}

function RetryChange({ tenant: id, trouble, record, close }: Props & Closable & { record?: Tenant }) {
  const t = useText();
  const [take, setTake] = useState<Side>();
  const [provision, setProvision] = useState(false);
  return (
    <ChangeDialog
      title={t.retryTenant(id)}
      submitLabel={t.retry}
      send={(query) => retry(id, { ...query, take, provision })}
      choices={`${take} ${provision}`}
      unconfirmed={trouble.error_code === "unconfirmed_loss" ? t.removalHelp : undefined}
      close={close}
    >
      <Cause of={{ error: trouble.error }} />
      {(trouble.error_code === "hand_edit_conflict" || record?.upgrading) && (
        <SideField side={take} onChange={setTake} />
      )}
      {Object.keys(record?.infra ?? {}).length > 0 && (
        <CheckField
          label={t.provision}
          help={t.provisionHelp}
          checked={provision}
          onChange={(event) => setProvision(event.target.checked)}
        />
      )}
    </ChangeDialog>
  );
}

function RetryOffboarding({ tenant: id, trouble, close }: Props & Closable) {
  const t = useText();
  const plan = useOffboardingPlan(id);
  return (
    <Dialog
      title={t.retryTenant(id)}
      submitLabel={t.offboardNow}
      submit={() => retry(id, {})}
      blocked={!plan.data}
      close={close}
      danger
    >
      <Cause of={{ error: trouble.error }} />
      <Loaded query={plan}>{(plan) => <OffboardingLosses plan={plan} />}</Loaded>
    </Dialog>
  );
}
