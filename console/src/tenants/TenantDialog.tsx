import { useState } from "react";
import { useLocation } from "wouter";
import { api, ifAbsent, type Tagged } from "../api/client";
import { readTenant, useGroups } from "../api/queries";
import type { Plane, Tenant } from "../api/types";
import { useCan } from "../auth/session";
import { unsetIn } from "../groups/unset";
import { Dialog, DialogButton, type Closable } from "../ui/Dialog";
import { CheckField, IdField, SelectField, SettingsFields, TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { useEdit } from "../ui/opening";
import { LabelsField } from "../ui/PairsField";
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
  const [tier, setTier] = useState("");
  const group = useGroups().data?.find((group) => group.id === plane?.app_group);

  function choose(next?: Plane) {
    setPlane(next);
    if (next?.app_group !== plane?.app_group) setTier("");
  }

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
          onChange={(event) => choose(planes.find(({ id }) => id === event.target.value))}
        />
      </div>
      <TierField name="tier" group={group} value={tier} onChange={(event) => setTier(event.target.value)} />
      <DetailFields />
      <SettingsFields asked={group && unsetIn(group, plane, tier || undefined)} requiresAsked />
      <WindowFields />
    </Dialog>
  );
}

export function EditTenantDialog({ tenant, close }: Closable & { tenant: Tagged<Tenant> }) {
  const t = useText();
  const { base, save } = useEdit(tenant, { read: ({ id }) => readTenant(id) });
  const { id } = tenant.value;
  const submit = (form: Form) =>
    save(readDetails(form), (body, header) => api.PUT("/v1/tenants/{id}", { params: { path: { id }, header }, body }));
  return (
    <Dialog title={t.editTenant(id)} submitLabel={t.save} submit={submit} close={close}>
      <DetailFields of={base} />
      <p className="muted">{t.editHelp}</p>
    </Dialog>
  );
}

function DetailFields({ of }: { of?: Tenant }) {
  const t = useText();
  return (
    <>
      <TextField name="display_name" label={t.displayName} defaultValue={of?.display_name ?? ""} />
      <LabelsField name="labels" of={of?.labels} />
      <CheckField name="protected" label={t.protected} help={t.protectedHelp} defaultChecked={of?.protected} />
    </>
  );
}

const readDetails = (form: Form) => ({
  display_name: form.optional("display_name"),
  labels: form.pairs<string>("labels"),
  protected: form.isChecked("protected"),
});
