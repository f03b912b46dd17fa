import { useQuery } from "@tanstack/react-query";
import { api, body } from "../api/client";
import type { Role } from "../api/types";
import { DialogButton } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Table } from "../ui/Table";
import { DeleteRoleDialog, RoleDialog } from "./RoleDialogs";
import { useText } from "./text";

export function RolesPage() {
  const t = useText();
  const query = useQuery({ queryKey: ["roles"], queryFn: () => body(api.GET("/v1/roles")) });
  const columns = [t.role, t.givenTo, t.permissions, t.groups, <span className="unseen">{t.actionsColumn}</span>];
  const newRole = (
    <DialogButton label={t.newRole} icon="plus" look="primary" dialog={(close) => <RoleDialog close={close} />} />
  );
  return (
    <Page title={t.roles} help={t.rolesHelp} actions={newRole}>
      <Loaded query={query}>
        {({ items }) => (
          <Table label={t.roles} columns={columns}>
            {items.map((role) => (
              <RoleRow key={role.id} role={role} />
            ))}
          </Table>
        )}
      </Loaded>
    </Page>
  );
}

function RoleRow({ role }: { role: Role }) {
  const t = useText();
  const { id, groups = [], scopes = [], permissions, app_groups = [], version } = role;
  const hasAll = Object.keys(t.allows).every((name) => permissions.some((it) => it === name));
  const isBuiltIn = version === 0;
  return (
    <tr>
      <th scope="row">
        {id}
        {isBuiltIn && <small>{t.builtIn}</small>}
      </th>
      <td className="prose">{[...groups, ...scopes].join(", ") || "–"}</td>
      <td className="prose">{hasAll ? t.all : permissions.join(", ") || "–"}</td>
      <td>{app_groups.join(", ") || t.all}</td>
      <td className="narrow">
        <DialogButton
          label={t.edit}
          name={t.editRole(id)}
          look="quiet"
          dialog={(close) => <RoleDialog role={role} close={close} />}
        />
        <DialogButton
          label={t.delete}
          name={t.deleteRole(id)}
          look="quiet"
          hidden={isBuiltIn}
          dialog={(close) => <DeleteRoleDialog role={role} close={close} />}
        />
      </td>
    </tr>
  );
}
