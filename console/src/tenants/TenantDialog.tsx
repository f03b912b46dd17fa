import { useState } from "react";
import { useLocation } from "wouter";
import { api, ifAbsent, ifMatch, type Tagged } from "../api/client";
import { useGroups } from "../api/queries";
import type { Plane, Tenant } from "../api/types";
import { useCan } from "../auth/session";
import { Dialog, DialogButton, type Closable } from "../ui/Dialog";
import { CheckField, IdField, PairsField, SelectField, SettingsFields, TextField } from "../ui/Field";
import { formatLabels, useAsOpened, type Form } from "../ui/form";
import { useText } from "./text";
import { TierField } from "./TierField";
import { readWindow, WindowFields } from "./Window";

export function NewTenantButton({ planes }: { planes: Plane[] }) {
  const t = useText();
  const can = useCan();
  if (!can("manage_tenants", "create_tenants")) return null;
  const dialog = (close: () => void) => <NewTenantDialog planes={planes} close={close} />;
  return <DialogButton label={t.newTenant} icon="plus" look="primary" dialog={dialog} />;
}

function NewTenantDialog({ planes, close }: Closable & { planes: Plane[] }) {
  const t = useText();
  const [, navigate] = useLocation();
  const can = useCan();
  const [plane, setPlane] = useState(planes[0]);
  const group = useGroups().data?.find((group) => group.id === plane?.app_group);

  async function create(form: Form) {
    const id = form.text("id");
    const own = { tier: form.optional("tier"), window: readWindow(form), ...form.settings() };
    const body = { app_plane: form.text("app_plane"), ...readDetails(form), ...own };
    // Only a PUT can use a deleted tenant's id again, and only a POST is open to `create_tenants`.
    if (can("manage_tenants")) await api.PUT("/v1/tenants/{id}", { params: { path: { id }, header: ifAbsent }, body });
    else await api.POST("/v1/tenants", { body: { id, ...body } });
    navigate(`/tenants/${id}`);
  }

  return (
    <Dialog title={t.newTenant} submitLabel={t.create} submit={create} close={close}>
      <div className="columns">
        <IdField />
        <SelectField
          name="app_plane"
          label={t.plane}
          options={planes.map((plane) => plane.id)}
          onChange={(event) => setPlane(planes.find(({ id }) => id === event.target.value))}
        />
      </div>
      <TierField key={group?.id} name="tier" group={group} />
      <DetailFields />
      <SettingsFields />
      <WindowFields />
    </Dialog>
  );
}

export function EditTenantDialog({ tenant, close }: Closable & { tenant: Tagged<Tenant> }) {
  const t = useText();
  const { value, etag } = useAsOpened(tenant);
  const params = { path: { id: value.id }, header: ifMatch(etag) };
  const save = (form: Form) => api.PUT("/v1/tenants/{id}", { params, body: { ...value, ...readDetails(form) } });
  return (
    <Dialog title={t.editTenant(value.id)} submitLabel={t.save} submit={save} close={close}>
      <DetailFields of={value} />
      <p className="muted">{t.editHelp}</p>
    </Dialog>
  );
}

function DetailFields({ of }: { of?: Tenant }) {
  const t = useText();
  return (
    <>
      <TextField name="display_name" label={t.displayName} defaultValue={of?.display_name ?? ""} />
      <PairsField name="labels" label={t.labels} help={t.labelsHelp} defaultValue={formatLabels(of?.labels)} />
      <CheckField name="protected" label={t.protected} help={t.protectedHelp} defaultChecked={of?.protected} />
    </>
  );
}

const readDetails = (form: Form) => ({
  display_name: form.optional("display_name"),
  labels: form.pairs("labels", String),
  protected: form.isChecked("protected"),
});
