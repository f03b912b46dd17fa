import { Link } from "wouter";
import { useGroups } from "../api/queries";
import { Empty, Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { entriesOf } from "./appList";
import { NewGroupButton } from "./NewGroupDialog";
import { ReleasedVersion, VersionStanding } from "./Release";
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
            <Table
              label={t.groups}
              columns={[t.group, t.version, t.standings.released, t.appsOn, t.prefix, t.lastSaved]}
            >
              {groups.map((group) => (
                <tr key={group.id}>
                  <th scope="row">
                    <Link href={`/groups/${group.id}`}>{group.id}</Link>
                  </th>
                  <td>
                    v{group.version} <VersionStanding group={group} />
                  </td>
                  <td>
                    <ReleasedVersion group={group} />
                  </td>
                  <td>{entriesOf(group).filter((entry) => entry.is_use).length}</td>
                  <td>
                    <code>{group.registry.prefix}</code>
                  </td>
                  <td>
                    <Time at={group.saved_at} />
                    <small>{group.saved_by}</small>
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
