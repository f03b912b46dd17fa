import { useId, useState } from "react";
import { api, ifMatch, type Tagged } from "../api/client";
import type { Tenant, TenantWindow } from "../api/types";
import { Dialog, type Closable } from "../ui/Dialog";
import { CheckField, ChoicesField, TextField } from "../ui/Field";
import { useAsOpened, type Form } from "../ui/form";
import { useText } from "./text";

export function WindowText({ of: { days, from, to, timezone } }: { of: TenantWindow }) {
  const t = useText();
  return `${days.map((day) => t.dayNames[day]).join(", ")} ${from}–${to} ${timezone}`;
}

export function WindowFields({ of }: { of?: TenantWindow | null }) {
  const t = useText();
  const zones = useId();
  const [hasWindow, setHasWindow] = useState(!!of);
  return (
    <>
      <CheckField
        name="window"
        label={t.hasWindow}
        help={t.windowHelp}
        checked={hasWindow}
        onChange={(event) => setHasWindow(event.target.checked)}
      />
      {hasWindow && (
        <>
          <ChoicesField
            name="days"
            label={t.days}
            options={Object.keys(t.dayNames)}
            names={t.dayNames}
            ticked={of?.days}
          />
          <div className="columns">
            <TextField name="from" type="time" label={t.opens} defaultValue={of?.from} required />
            <TextField name="to" type="time" label={t.closes} help={t.closesHelp} defaultValue={of?.to} required />
          </div>
          <TextField
            name="timezone"
            label={t.timezone}
            list={zones}
            defaultValue={of?.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone}
            required
          />
          <datalist id={zones}>
            {Intl.supportedValuesOf("timeZone").map((zone) => (
              <option key={zone} value={zone} />
            ))}
          </datalist>
        </>
      )}
    </>
  );
}

export function readWindow(form: Form): TenantWindow | null {
  if (!form.isChecked("window")) return null;
  const days = form.ticked("days") as TenantWindow["days"];
  return { days, from: form.text("from"), to: form.text("to"), timezone: form.text("timezone") };
}

/** A window changes no file, so there is no plan to show. */
export function WindowDialog({ tenant, close }: Closable & { tenant: Tagged<Tenant> }) {
  const t = useText();
  const { value, etag } = useAsOpened(tenant);
  const params = { path: { id: value.id }, header: ifMatch(etag) };
  const save = (form: Form) => api.PATCH("/v1/tenants/{id}", { params, body: { window: readWindow(form) } });
  return (
    <Dialog title={t.windowOf(value.id)} submitLabel={t.save} submit={save} close={close}>
      <WindowFields of={value.window} />
    </Dialog>
  );
}
