import { useState } from "react";
import { api, type Tagged } from "../api/client";
import { readTenant } from "../api/queries";
import type { Tenant, TenantWindow } from "../api/types";
import { Dialog, type Closable } from "../ui/Dialog";
import { CheckField, ChoicesField, TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { Notice } from "../ui/Notice";
import { useEdit } from "../ui/opening";
import { useText } from "./text";
import { useWaitingChange } from "./useWaitingChange";

export function WindowText({ of: { days, from, to, timezone } }: { of: TenantWindow }) {
  const t = useText();
  return `${days.map((day) => t.dayNames[day]).join(", ")} ${from}–${to} ${timezone}`;
}

export function WindowFields({ of }: { of?: TenantWindow | null }) {
  const t = useText();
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
            field="window.days"
            label={t.days}
            options={Object.keys(t.dayNames)}
            names={t.dayNames}
            ticked={of?.days}
          />
          <div className="columns">
            <TextField name="from" field="window.from" type="time" label={t.opens} defaultValue={of?.from} required />
            <TextField
              name="to"
              field="window.to"
              type="time"
              label={t.closes}
              help={t.closesHelp}
              defaultValue={of?.to}
              required
            />
          </div>
          <TextField
            name="timezone"
            label={t.timezone}
            field="window"
            suggestions={Intl.supportedValuesOf("timeZone")}
            defaultValue={of?.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone}
            required
          />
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

/** A window changes no file, but another one can let a waiting change start. */
export function WindowDialog({ tenant, close }: Closable & { tenant: Tagged<Tenant> }) {
  const t = useText();
  const { base, save } = useEdit(tenant, { read: ({ id }) => readTenant(id) });
  const waiting = useWaitingChange(tenant.value);
  const { id } = tenant.value;

  async function submit(form: Form) {
    if (await waiting.isOvertaken()) return "stay-open";
    return save({ window: readWindow(form) }, ({ window = null }, header) =>
      api.PATCH("/v1/tenants/{id}", { params: { path: { id }, header }, body: { window } }),
    );
  }

  return (
    <Dialog
      title={t.windowOf(id)}
      submitLabel={t.save}
      submit={submit}
      blocked={waiting.dryRun.isLoading}
      footer={waiting.warning}
      close={close}
    >
      <WindowFields of={base?.window} />
      {waiting.plan && (
        <Notice tone="warn" title={t.isDeferred}>
          <p>{t.windowReleases}</p>
        </Notice>
      )}
      {waiting.plan}
    </Dialog>
  );
}
