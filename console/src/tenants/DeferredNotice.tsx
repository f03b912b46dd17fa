import { Link } from "wouter";
import type { Tenant } from "../api/types";
import { useCan } from "../auth/session";
import { Dialog, DialogButton, type Closable } from "../ui/Dialog";
import { Notice } from "../ui/Notice";
import { Time } from "../ui/Time";
import { useText } from "./text";
import { skipWindow, useWaitingChange } from "./useWaitingChange";

export function DeferredNotice({ tenant }: { tenant: Tenant }) {
  const t = useText();
  const can = useCan();
  const { deferred } = tenant;
  if (!deferred) return null;
  const actions = (
    <>
      <Link href={`/rollouts/${deferred.rollout}`} className="button">
        {t.seeRollout}
      </Link>
      <DialogButton
        label={`${t.skipWindow}…`}
        hidden={!can("manage_tenants")}
        dialog={(close) => <SkipDialog tenant={tenant} close={close} />}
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

function SkipDialog({ tenant, close }: Closable & { tenant: Tenant }) {
  const t = useText();
  const waiting = useWaitingChange(tenant);
  return (
    <Dialog
      title={t.skipWindowTitle(tenant.id)}
      submitLabel={t.skipWindow}
      submit={async () => ((await waiting.isOvertaken()) ? "stay-open" : skipWindow(tenant.id))}
      blocked={!waiting.dryRun.isSuccess}
      footer={waiting.warning}
      close={close}
    >
      <p>{t.skipWindowHelp}</p>
      {waiting.plan}
    </Dialog>
  );
}
