import { useState } from "react";
import { useLocation } from "wouter";
import { api, type Tagged } from "../api/client";
import { readPlane, useGroups } from "../api/queries";
import type { Plane } from "../api/types";
import { useCan } from "../auth/session";
import { unsetIn } from "../groups/unset";
import { DeleteDialog } from "../ui/DeleteDialog";
import { Dialog, DialogButton, type Closable } from "../ui/Dialog";
import { IdField, SelectField, SettingsFields } from "../ui/Field";
import type { Form } from "../ui/form";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { useEdit } from "../ui/opening";
import { ClusterFields, clusterOf } from "./ClusterFields";
import { GitFields, gitOf } from "./GitFields";
import { LeftoverFields, leftoversOf } from "./LeftoverFields";
import { ProvisionerFields, provisionerOf } from "./ProvisionerFields";
import { useText } from "./text";

export function NewPlaneButton() {
  const t = useText();
  const can = useCan();
  if (!can("manage_planes") || !can("set_sources")) return null;
  return (
    <DialogButton label={t.newPlane} icon="plus" look="primary" dialog={(close) => <PlaneDialog close={close} />} />
  );
}

/** Edits `plane`, or without one creates a plane. */
export function PlaneDialog({ plane, close }: Closable & { plane?: Tagged<Plane> }) {
  const t = useText();
  const groups = useGroups();
  const [, navigate] = useLocation();
  const { base: old, seen, save } = useEdit(plane, { read: ({ id }) => readPlane(id) });
  const [groupId, setGroupId] = useState(old?.app_group);
  const group = groups.data?.find(({ id }) => !groupId || id === groupId);

  async function submit(form: Form) {
    const fields = {
      ...form.settings(),
      app_group: form.text("app_group"),
      git: gitOf(form, old?.git),
      cluster: clusterOf(form, old?.cluster),
      provisioner: provisionerOf(form, old?.provisioner),
      leftovers: leftoversOf(form, old?.leftovers),
    };
    const path = { id: old?.id ?? form.text("id") };
    const saved = await save(fields, (body, header) =>
      api.PUT("/v1/app-planes/{id}", { params: { path, header }, body }),
    );
    // Moving changes no tenant. They follow the new group's next rollout.
    if (seen?.tenants && seen.app_group !== saved.app_group) navigate(`/groups/${saved.app_group}/plan`);
  }

  return (
    <Dialog
      title={old ? t.editPlane(old.id) : t.newPlane}
      submitLabel={old ? t.save : t.create}
      submit={submit}
      blocked={!groups.data?.length}
      close={close}
    >
      {!old && <IdField />}
      <Loaded query={groups}>
        {(groups) =>
          groups.length === 0 ? (
            <Notice tone="info">{t.needsGroup}</Notice>
          ) : (
            <SelectField
              name="app_group"
              label={t.group}
              help={old?.tenants ? t.moveHelp : undefined}
              options={groups.map(({ id }) => id)}
              value={group?.id}
              onChange={(event) => setGroupId(event.target.value)}
            />
          )
        }
      </Loaded>
      <GitFields of={old} />
      <ClusterFields of={old?.cluster} />
      <SettingsFields of={old} asked={group && unsetIn(group)} />
      <ProvisionerFields of={old?.provisioner} />
      <LeftoverFields of={old?.leftovers} />
    </Dialog>
  );
}

export function DeletePlaneDialog({ plane, close }: Closable & { plane: Tagged<Plane> }) {
  const t = useText();
  const { id, provisioner } = plane.value;
  return (
    <DeleteDialog
      record={plane}
      title={t.deleteTitle(id)}
      submitLabel={t.delete}
      remove={(header) => api.DELETE("/v1/app-planes/{id}", { params: { path: { id }, header } })}
      close={close}
    >
      {provisioner?.plane_root ? t.destroyHelp : t.deleteHelp}
    </DeleteDialog>
  );
}
