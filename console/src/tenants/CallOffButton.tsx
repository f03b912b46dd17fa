import { api } from "../api/client";
import type { Tenant } from "../api/types";
import { DialogButton } from "../ui/Dialog";
import { ChangeDialog, type Guard } from "./ChangeDialog";
import { useText } from "./text";

export function CallOffButton({ tenant: { id, can_call_off } }: { tenant: Tenant }) {
  const t = useText();
  const send = (query: Guard) => api.DELETE("/v1/tenants/{id}/offboarding", { params: { path: { id }, query } });
  return (
    <DialogButton
      label={`${t.callOff}…`}
      hidden={!can_call_off}
      dialog={(close) => (
        <ChangeDialog title={t.callOffTitle(id)} submitLabel={t.callOff} send={send} close={close}>
          <p>{t.callOffHelp}</p>
        </ChangeDialog>
      )}
    />
  );
}
