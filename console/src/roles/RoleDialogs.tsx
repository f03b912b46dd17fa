import { api, byVersion } from "../api/client";
import { useGroups } from "../api/queries";
import type { Role } from "../api/types";
import { DeleteDialog } from "../ui/DeleteDialog";
import { Dialog, type Closable } from "../ui/Dialog";
import { ChoicesField, IdField, TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { useEdit } from "../ui/opening";
import { useText } from "./text";

const read = ({ id }: Role) => api.GET("/v1/roles/{id}", { params: { path: { id } } });

/** Edits `role`, or without one creates a role. */
export function RoleDialog({ role, close }: Closable & { role?: Role }) {
  const t = useText();
  const { base: old, save } = useEdit(role && byVersion(role), { read });
  // The role may name a group that is gone, or a permission that is newer than this page.
  const groups = new Set([...(useGroups().data ?? []).map(({ id }) => id), ...(old?.app_groups ?? [])].sort());
  const permissions = new Set([...Object.keys(t.allows), ...(old?.permissions ?? [])]);

  function submit(form: Form) {
    const path = { id: old?.id ?? form.text("id") };
    const fields = {
      groups: form.words("groups"),
      scopes: form.words("scopes"),
      permissions: form.ticked("permissions"),
      app_groups: form.ticked("app_groups"),
    };
    return save(fields, (body, header) => api.PUT("/v1/roles/{id}", { params: { path, header }, body }));
  }

  return (
    <Dialog
      title={old ? t.editRole(old.id) : t.newRole}
      submitLabel={old ? t.save : t.create}
      submit={submit}
      close={close}
      wide
    >
      {!old && <IdField />}
      <div className="columns">
        <TextField name="groups" label={t.userGroups} help={t.namesHelp} defaultValue={old?.groups?.join(", ")} />
        <TextField name="scopes" label={t.scopes} help={t.namesHelp} defaultValue={old?.scopes?.join(", ")} />
      </div>
      <div className="in-columns">
        <ChoicesField
          name="permissions"
          label={t.permissions}
          options={[...permissions]}
          names={t.allows}
          ticked={old?.permissions}
        />
      </div>
      <ChoicesField
        name="app_groups"
        label={t.limitedTo}
        help={t.limitedToHelp}
        options={[...groups]}
        ticked={old?.app_groups}
      />
    </Dialog>
  );
}

export function DeleteRoleDialog({ role, close }: Closable & { role: Role }) {
  const t = useText();
  const { id } = role;
  return (
    <DeleteDialog
      record={byVersion(role)}
      title={t.deleteTitle(id)}
      submitLabel={t.delete}
      remove={(header) => api.DELETE("/v1/roles/{id}", { params: { path: { id }, header } })}
      close={close}
    >
      {t.deleteHelp}
    </DeleteDialog>
  );
}
