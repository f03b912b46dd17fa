import { useLocation } from "wouter";
import { api, ifAbsent, ifMatch, type Tagged } from "../api/client";
import { useGroups } from "../api/queries";
import type { Plane } from "../api/types";
import { useCan } from "../auth/session";
import { Dialog, DialogButton, type Closable } from "../ui/Dialog";
import { IdField, SelectField, SettingsFields } from "../ui/Field";
import { useAsOpened, type Form } from "../ui/form";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { ClusterFields, clusterOf } from "./ClusterFields";
import { GitFields, gitOf } from "./GitFields";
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
  const opened = useAsOpened(plane);
  const old = opened?.value;

  async function save(form: Form) {
    const app_group = form.text("app_group");
    await api.PUT("/v1/app-planes/{id}", {
      params: { path: { id: old?.id ?? form.text("id") }, header: opened ? ifMatch(opened.etag) : ifAbsent },
      body: {
        ...old,
        ...form.settings(),
        app_group,
        git: gitOf(form, old?.git),
        cluster: clusterOf(form, old?.cluster),
      },
    });
    // Moving changes no tenant. They follow the new group's next rollout.
    if (old?.tenants && old.app_group !== app_group) navigate(`/groups/${app_group}/plan`);
  }

  return (
    <Dialog
      title={old ? t.editPlane(old.id) : t.newPlane}
      submitLabel={old ? t.save : t.create}
      submit={save}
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
              defaultValue={old?.app_group}
            />
          )
        }
      </Loaded>
      <GitFields of={old} />
      <ClusterFields of={old?.cluster} />
      <SettingsFields of={old} />
    </Dialog>
  );
}
