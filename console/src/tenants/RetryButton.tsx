import { useState } from "react";
import { useWrite } from "../api/cache";
import { api } from "../api/client";
import type { Side, Trouble } from "../api/types";
import { useCan } from "../auth/session";
import { SideField } from "../plan/SideField";
import { Dialog, DialogButton } from "../ui/Dialog";
import { CheckField } from "../ui/Field";
import { Cause, ErrorNotice } from "../ui/Notice";
import { useText } from "./text";

export function RetryButton({ tenant: id, trouble }: { tenant: string; trouble: Trouble }) {
  const t = useText();
  const can = useCan();
  const [take, setTake] = useState<Side>();
  const [isConflict, isRemoval] = ["--take", "--confirm-removal"].map((flag) => trouble.next_step?.includes(flag));
  const send = (confirm_removal: boolean) =>
    api.POST("/v1/tenants/{id}/retry", {
      params: { path: { id }, query: { confirm_removal, take: isConflict ? take : undefined } },
    });
  const retry = useWrite(send);
  if (!can("manage_tenants")) return null;
  if (isConflict || isRemoval) {
    const dialog = (close: () => void) => (
      <Dialog
        title={t.retryTenant(id)}
        submitLabel={t.retry}
        submit={(form) => send(form.isChecked("confirm_removal"))}
        close={close}
      >
        <Cause of={{ error: trouble.error }} />
        {isConflict && <SideField side={take} onChange={setTake} />}
        {isRemoval && <CheckField name="confirm_removal" label={t.confirmRemoval} help={t.removalHelp} />}
      </Dialog>
    );
    return <DialogButton label={`${t.retry}…`} name={t.retryTenant(id)} dialog={dialog} />;
  }
  return (
    <>
      <button
        className="button"
        aria-label={t.retryTenant(id)}
        disabled={retry.isPending}
        onClick={() => retry.mutate(false)}
      >
        {t.retry}
      </button>
      <ErrorNotice error={retry.error} />
    </>
  );
}
