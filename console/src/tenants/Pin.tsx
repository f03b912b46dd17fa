import { api, ifMatch, type Tagged } from "../api/client";
import type { Tenant } from "../api/types";
import { Dialog, type Closable } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { useAsOpened } from "../ui/opening";
import { HoldNotice } from "../ui/HoldNotice";
import { ChangeDialog } from "./ChangeDialog";
import { useText } from "./text";

export function PinNotice({ pin }: Pick<Tenant, "pin">) {
  const t = useText();
  if (!pin) return null;
  return <HoldNotice hold={pin} tone="info" title={t.pinnedBy(pin.by)} />;
}

/** Pins the tenant, or unpins one that was pinned when it opened. */
export function PinDialog({ tenant, close }: Closable & { tenant: Tagged<Tenant> }) {
  const t = useText();
  const { value, etag } = useAsOpened(tenant);
  const path = { id: value.id };
  if (value.pin)
    return (
      <ChangeDialog
        title={t.unpinTitle(value.id)}
        submitLabel={t.unpin}
        send={(query) => api.DELETE("/v1/tenants/{id}/pin", { params: { path, query, header: ifMatch(etag) } })}
        close={close}
      >
        <PinNotice pin={value.pin} />
        <p>{t.unpinHelp}</p>
      </ChangeDialog>
    );
  // No If-Match: a pin is most needed while a rollout is changing the tenant.
  const pin = (form: Form) =>
    api.PUT("/v1/tenants/{id}/pin", { params: { path }, body: { reason: form.text("reason") } });
  return (
    <Dialog title={t.pinTitle(value.id)} submitLabel={t.pin} submit={pin} close={close}>
      <p>{t.pinHelp}</p>
      <TextField name="reason" label={t.reason} required />
    </Dialog>
  );
}
