import { useState } from "react";
import { useWrite } from "../api/cache";
import { api } from "../api/client";
import type { Side, Tenant, Trouble } from "../api/types";
import { useCan } from "../auth/session";
import { SideField } from "../plan/SideField";
import { DialogButton, type Closable } from "../ui/Dialog";
import { Cause, ErrorNotice } from "../ui/Notice";
import { ChangeDialog, type Guard } from "./ChangeDialog";
import { useText } from "./text";

/** `trouble` is the tenant, or a rollout's row where the tenant has not been read. */
type Props = { tenant: string; trouble: Trouble & Partial<Pick<Tenant, "has_conflict" | "upgrading">> };

const retry = (id: string, query: Guard & { take?: Side }) =>
  api.POST("/v1/tenants/{id}/retry", { params: { path: { id }, query } });

const isConflict = ({ has_conflict, next_step }: Props["trouble"]) => has_conflict || next_step?.includes("--take");
const isUnconfirmed = ({ next_step }: Trouble) => next_step?.includes("--confirm-removal");

export function RetryButton({ tenant: id, trouble }: Props) {
  const t = useText();
  const can = useCan();
  const plain = useWrite(() => retry(id, {}));
  if (!can("manage_tenants")) return null;
  if (isConflict(trouble) || isUnconfirmed(trouble)) {
    const dialog = (close: () => void) => <RetryDialog tenant={id} {...{ trouble, close }} />;
    return <DialogButton label={`${t.retry}…`} name={t.retryTenant(id)} dialog={dialog} />;
  }
  return (
    <>
      <button
        className="button"
        aria-label={t.retryTenant(id)}
        disabled={plain.isPending}
        onClick={() => plain.mutate()}
      >
        {t.retry}
      </button>
      <ErrorNotice error={plain.error} />
    </>
  );
}

function RetryDialog({ tenant: id, trouble, close }: Props & Closable) {
  const t = useText();
  const [take, setTake] = useState<Side>();
  return (
    <ChangeDialog
      title={t.retryTenant(id)}
      submitLabel={t.retry}
      send={(query) => retry(id, { ...query, take })}
      choices={take}
      unconfirmed={isUnconfirmed(trouble) ? t.removalHelp : undefined}
      close={close}
    >
      <Cause of={{ error: trouble.error }} />
      {(isConflict(trouble) || trouble.upgrading) && <SideField side={take} onChange={setTake} />}
    </ChangeDialog>
  );
}
