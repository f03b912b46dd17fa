import { Link } from "wouter";
import { api } from "../api/client";
import type { Tenant } from "../api/types";
import { useCan } from "../auth/session";
import { Dialog, DialogButton } from "../ui/Dialog";
import { Notice } from "../ui/Notice";
import { Time } from "../ui/Time";
import { useText } from "./text";

export function DeferredNotice({ tenant: { id, deferred } }: { tenant: Tenant }) {
  const t = useText();
  const can = useCan();
  if (!deferred) return null;
  const skip = () => api.POST("/v1/tenants/{id}/skip-window", { params: { path: { id } } });
  const actions = (
    <>
      <Link href={`/rollouts/${deferred.rollout}`} className="button">
        {t.seeRollout}
      </Link>
      <DialogButton
        label={`${t.skipWindow}…`}
        hidden={!can("manage_tenants")}
        dialog={(close) => (
          <Dialog title={t.skipWindowTitle(id)} submitLabel={t.skipWindow} submit={skip} close={close}>
            <p>{t.skipWindowHelp}</p>
          </Dialog>
        )}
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
