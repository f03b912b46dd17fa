import { Link } from "wouter";
import { useGroups } from "../api/queries";
import { Empty, Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { entriesOf } from "./appList";
import { NewGroupButton } from "./NewGroupDialog";
import { useText } from "./text";

export function GroupsPage() {
  const t = useText();
  return (
    <Page title={t.groups} help={t.groupsHelp} actions={<NewGroupButton />}>
      <Loaded query={useGroups()}>
        {(groups) =>
          groups.length === 0 ? (
            <Empty icon="groups" title={t.noGroups} />
          ) : (
            <Table label={t.groups} columns={[t.group, t.version, t.appsOn, t.prefix, t.lastSaved]}>
              {groups.map(({ id, version, docker_infos, apps, registry, saved_at, saved_by }) => (
                <tr key={id}>
                  <th scope="row">
                    <Link href={`/groups/${id}`}>{id}</Link>
                  </th>
                  <td>v{version}</td>
                  <td>{entriesOf({ docker_infos, apps }).filter((entry) => entry.is_use).length}</td>
                  <td>
                    <code>{registry.prefix}</code>
                  </td>
                  <td>
                    <Time at={saved_at} />
                    <small>{saved_by}</small>
                  </td>
                </tr>
              ))}
            </Table>
          )
        }
      </Loaded>
    </Page>
  );
}
